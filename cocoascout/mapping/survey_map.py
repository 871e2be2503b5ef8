"""`map.html`: the whole survey in one file."""

from dataclasses import asdict, replace
from typing import Any

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import in_each_language
from cocoascout.field.causes import CAUSES
from cocoascout.field.findings import Findings
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import merged
from cocoascout.field.sites import extent
from cocoascout.field.suspects import Status
from cocoascout.field.zones import WORK_KINDS, Kind, survey_ground
from cocoascout.mapping.layers import corners_of, survey_layers
from cocoascout.mapping.map_page import STATIC, build_page
from cocoascout.mapping.suspect_pictures import data_url, pictures_of

MAX_PICTURES = 90
"""Shared among the suspects, first come first. Every suspect is also shown on the mosaic, which costs nothing more."""
PICTURE_PX = 240
MAX_SKIPPED = 200


def survey_map(evidence: Evidence, findings: Findings) -> str:
    count = min(3, max(1, MAX_PICTURES // max(1, len(findings.suspects))))
    pictures = pictures_of(evidence, findings.suspects[:MAX_PICTURES], count, PICTURE_PX)
    pictures += [[]] * (len(findings.suspects) - len(pictures))
    data: dict[str, Any] = survey_layers(evidence, findings) | {
        "name": evidence.name,
        "flown": evidence.flown_on,
        "model": evidence.model,
        "simulated": evidence.simulated,
        "closeups": evidence.closeups,
        "rules": findings.rules.figures() | {"threshold": findings.threshold},
        "judged_ha": findings.judged_ha,
        "crowns_ha": findings.crowns_ha,
        "hectares": {kind: findings.hectares(kind) for kind in Kind},
        "confirmed_hectares": {kind: findings.hectares(kind, Status.CONFIRMED) for kind in WORK_KINDS},
        "plots_not_flown": len(findings.far_plots),
        "spots": [spot.status for spot in findings.spots],
        "suspects": [
            suspect.properties()
            | {"held": in_each_language(suspect.doubt) if suspect.doubt and suspect.is_held else None}
            | {"earlier": suspect.earlier and in_each_language(suspect.earlier)}
            | {"cause_name": suspect.cause in CAUSES and in_each_language(CAUSES[suspect.cause])}
            | {"at": suspect.lonlat[::-1], "bounds": corners_of([suspect.outline]), "pictures": [*map(data_url, jpegs)]}
            for suspect, jpegs in zip(findings.suspects, pictures)
        ],
        "areas": [
            {
                "area_ha": areas.area_ha,
                "flown": areas.flown,
                "farmer": areas.plot.farmer,
                "judged_ha": areas.judged_ha,
                "crowns_ha": areas.crowns_ha,
                "shade": areas.shade and asdict(areas.shade),
                "confirmed": areas.confirmed_ha,
                **areas.hectares,
            }
            for areas in findings.plots
        ],
        "assumptions": [in_each_language(assumption) for assumption in evidence.assumptions],
        "skipped_count": len(evidence.skipped),
        "skipped": [(skip.file, in_each_language(skip.reason)) for skip in evidence.skipped[:MAX_SKIPPED]],
    }
    return build_page(evidence.name or "cocoascout", data, [STATIC / "whereabouts.js", STATIC / "map.js"])


def without_names(evidence: Evidence, findings: Findings) -> tuple[Evidence, Findings]:
    """Plots become numbers. All free text goes too: a folder, a file, a model or a note may be named after a farmer."""
    holding = {suspect.plot for suspect in findings.suspects}
    flown = merged([extent(site) for site in evidence.sites])
    plots = [areas for areas in findings.plots if flown.intersects(areas.plot.shape) or areas.plot.label in holding]
    # Drawn again, since the unseen ground would give away the boundary of every other plot in the file.
    _, unseen = survey_ground(evidence, [areas.plot for areas in plots])
    numbers: dict[str | None, str] = {areas.plot.label: f"#{number}" for number, areas in enumerate(plots, 1)}
    return replace(evidence, name="", model="", assumptions=(), skipped=()), replace(
        findings,
        zones=[zone for zone in findings.zones if zone.kind != Kind.UNSEEN] + unseen,
        plots=[replace(areas, plot=Plot(numbers[areas.plot.label], areas.plot.shape)) for areas in plots],
        far_plots=(),
        suspects=[
            replace(suspect, plot=numbers.get(suspect.plot), note="", cause="", earlier=None)
            for suspect in findings.suspects
        ],
    )
