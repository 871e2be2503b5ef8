"""Draws a comparison: JSON, GeoJSON and a map. `docs/formats.md` describes the fields."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import shapely
from PIL import Image

from cocoascout.core.evidence import Cover, Mosaic
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.i18n import in_each_language
from cocoascout.field.outbreaks import deepest_point
from cocoascout.field.shapes import Shape, collection, feature, polygons, to_degrees
from cocoascout.mapping.compare.changes import Change, ComparedSurvey, Trend
from cocoascout.mapping.compare.comparison import SurveyComparison
from cocoascout.mapping.compare.felling import Audit
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.mapping.compare.register import Placed
from cocoascout.mapping.compare.words import GROUNDS, OUTCOMES, TRENDS, Term
from cocoascout.mapping.exports.data_files import as_json
from cocoascout.mapping.layers import corners_of, site_layers
from cocoascout.mapping.map_page import STATIC, build_page
from cocoascout.mapping.suspect_pictures import as_jpeg

COMPARISON_FILE, MAP_FILE = "comparison.json", "map.html"
FILES = (COMPARISON_FILE, MAP_FILE, "changes.geojson", "felling.geojson")
VERSION = 1


def comparison_files(comparison: SurveyComparison) -> dict[str, str]:
    totals = summary(comparison)
    changes, felling = collection(_change_features(comparison)), collection(_felling_features(comparison))
    sides = (comparison.before, comparison.after)
    data = totals | {
        "notes": [in_each_language(note) for note in comparison.notes],
        "features": {"changes": changes, "felling": felling},
        "unflown": feature(to_degrees(comparison.frame, comparison.not_seen_again_m), {"kind": "unseen"}),
        "imagery": [[_imagery(placed, comparison.frame, side) for placed in side.sites] for side in sides],
        "bounds": corners_of([to_degrees(comparison.frame, comparison.compared_m.envelope), *_shown(comparison)]),
        "trends": _terms(TRENDS),
        "outcomes": _terms(OUTCOMES),
        "grounds": _terms({kind.name.lower(): term for kind, term in GROUNDS.items()}),
    }
    return {
        COMPARISON_FILE: as_json(totals, indent=1),
        "changes.geojson": as_json(changes),
        "felling.geojson": as_json(felling),
        MAP_FILE: build_page(comparison.before.evidence.name, data, [STATIC / "compare.js"]),
    }


def summary(comparison: SurveyComparison) -> dict[str, Any]:
    changes, frame = comparison.changes, comparison.frame
    return {
        "version": VERSION,
        "before": _side(comparison.before),
        "after": _side(comparison.after),
        "registration": [
            {
                "matched": placed.offset_m is not None,
                "moved_east_north_m": None
                if (by := placed.offset_m) is None
                else [round(by.real, 2), round(by.imag, 2)],
                "error_m": round(placed.error_m, 2),
            }
            for placed in comparison.after.sites
        ],
        "counts": {trend.value: sum(change.trend == trend for change in changes) for trend in Trend},
        "hectares": {
            "compared": _ha(comparison.compared_m),
            "not_seen_again": _ha(comparison.not_seen_again_m),
            "new": _ha(*(change.gained_m for change in changes if change.trend == Trend.NEW)),
            "grown": _ha(*(change.gained_m for change in changes if change.trend == Trend.GROWN)),
            "gone": _ha(*(change.lost_m for change in changes)),
        },
        "outbreaks": [_outbreak(change, frame) for change in changes],
        "felling": [_felling(audit) for audit in comparison.audits],
        "notes": [str(note) for note in comparison.notes],
    }


def _ha(*shapes_m: Shape) -> float:
    return round(float(sum(shape.area for shape in shapes_m)) / 1e4, 4)


def _side(survey: ComparedSurvey) -> dict[str, object]:
    evidence = survey.evidence
    return {name: getattr(evidence, name) for name in ("survey_id", "name", "model", "simulated")} | {
        "flown": evidence.flown_on
    }


def _place(shape_m: Shape, frame: LocalFrame) -> dict[str, float]:
    return dict(zip(("lon", "lat"), frame.to_lonlat(deepest_point(shape_m).coords[0]).round(7).tolist()))


def _outbreak(change: Change, frame: LocalFrame) -> dict[str, object]:
    return {
        "id": change.lead.id,
        "change": change.trend.value,
        "status": change.lead.status.value,
        "plot": change.lead.plot,
        **_place(change.shape_m, frame),
        "before_ids": [suspect.id for suspect in change.before],
        "after_ids": [suspect.id for suspect in change.after],
        **{f"{name}_ha": _ha(getattr(change, f"{name}_m")) for name in ("before", "after", "gained", "lost")},
    }


def _felling(audit: Audit) -> dict[str, object]:
    return {
        "ids": audit.ids,
        "outcome": audit.outcome.value,
        "removal_ha": _ha(audit.zone_m),
        "hectares": {kind.name.lower(): _ha(audit.ground_m[kind]) for kind in GROUNDS},
        "cordon_breaches": len(audit.breaches_m),
        "breach_ha": _ha(*audit.breaches_m),
        "plantable_ha": _ha(audit.plantable_m),
    }


def _change_features(comparison: SurveyComparison) -> Iterator[dict[str, Any]]:
    for change in comparison.changes:
        yield feature(to_degrees(comparison.frame, change.shape_m), _outbreak(change, comparison.frame))


def _felling_features(comparison: SurveyComparison) -> Iterator[dict[str, Any]]:
    for audit in comparison.audits:
        ground = {kind.name.lower(): audit.ground_m[kind] for kind in Ground}
        kinds = ground | {"removal": audit.zone_m, "cordon": audit.cordon_m, "breach": audit.breaches_m}
        for kind, shapes_m in kinds.items():
            for part_m in polygons(shapes_m):
                if area_m2 := round(part_m.area, 1):
                    properties = {
                        "id": audit.ids[0],
                        "kind": kind,
                        "area_m2": area_m2,
                        **_place(part_m, comparison.frame),
                    }
                    yield feature(to_degrees(comparison.frame, part_m), properties)


def _shown(comparison: SurveyComparison) -> list[Shape]:
    shapes_m = [*(change.shape_m for change in comparison.changes), *(audit.zone_m for audit in comparison.audits)]
    return [to_degrees(comparison.frame, shape_m.envelope) for shape_m in shapes_m]


def _imagery(placed: Placed, frame: LocalFrame, side: ComparedSurvey) -> dict[str, object]:
    """Redrawn in the common frame, so that switching between the flights moves nothing but the trees."""
    site = placed.site
    if site.mosaic is None:
        return {"imagery": None}
    grid = Grid.around(shapely.get_coordinates(placed.extent), site.grid.cell_m)
    zoom = round(grid.cell_m / site.mosaic.grid.cell_m)
    fine = Grid(grid.west_m, grid.north_m, grid.cell_m / zoom, grid.rows * zoom, grid.columns * zoom)
    mosaic = Mosaic(fine, as_jpeg(Image.fromarray(placed.imagery(fine)), quality=80))
    cover = placed.sample(site.cover, grid.centres(), Cover.NOT_PHOTOGRAPHED)
    moved = replace(site, frame=frame, grid=grid, cover=cover, mosaic=mosaic)
    return {"imagery": site_layers(moved, side.threshold, 0.5 / len(side.sites))["imagery"]}


def _terms(terms: Mapping[Any, Term]) -> dict[str, object]:
    return {
        key: {"name": in_each_language(term.name), "colour": term.colour, "meaning": in_each_language(term.meaning)}
        for key, term in terms.items()
    }
