"""One simulated flight in bad light. Its outbreak is found, or its ground is unseen with the cause."""

import json
import shutil

import numpy as np
import pytest
import shapely
from PIL import Image

from cocoascout.core.evidence import Cover
from cocoascout.field.zones import Kind
from cocoascout.jobs.inspect import check_flight
from cocoascout.jobs.survey import run_survey
from tests.jobs.test_survey import edit_photo
from tests.seeing.spoilers import defocused, under, wet


def spoilt_card(flown, folder, spoil):
    rng = np.random.default_rng(0)
    for path in sorted(shutil.copytree(flown.card, folder).glob("*.JPG")):
        edit_photo(path, lambda photo: Image.fromarray(spoil(np.array(photo), rng)))
    return folder


def evening_with_a_swinging_white_balance(rgb, rng):
    return under("evening", 1 + rng.uniform(-0.5, 0.3))(rgb, rng)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (under("haze"), "haze"),
        (under("flat"), "D-Log"),
        (under("cloud"), "clouds"),
        (under("vivid"), "vivid"),
        (evening_with_a_swinging_white_balance, "evening"),
        (wet(), "lens"),
    ],
)
def test_the_plots_suspects_are_those_of_plain_light_and_the_condition_is_named(flown, tmp_path, spoil, named):
    card = spoilt_card(flown, tmp_path / "card", spoil)
    findings = run_survey(card, tmp_path / "results", plots=flown.plots)
    (plain,), (spoilt,) = (
        [suspect for suspect in each.suspects if suspect.plot] for each in (flown.findings, findings)
    )
    assert len(findings.suspects) - len(flown.findings.suspects) < findings.judged_ha
    assert plain.outline.covers(shapely.Point(spoilt.lonlat))
    assert findings.hectares(Kind.UNSEEN) < 0.05 * findings.plots[0].area_ha
    assert named in " ".join(json.loads((tmp_path / "results" / "summary.json").read_bytes())["assumptions"])
    assert named in " ".join(map(str, check_flight(card).findings))


@pytest.mark.parametrize(
    ("spoil", "cause", "advice"),
    [(under("haze", 2.3), Cover.VEILED, "too hazy"), (defocused(3.5), Cover.BLURRED, "are blurred")],
)
def test_past_what_can_be_corrected_the_ground_is_unseen(flown, tmp_path, spoil, cause, advice):
    card = spoilt_card(flown, tmp_path / "card", spoil)
    findings = run_survey(card, tmp_path / "results", plots=flown.plots)
    assert findings.judged_ha == 0
    assert {zone.cause for zone in findings.zones} == {cause}
    assert advice in " ".join(map(str, check_flight(card).advice))


def test_classify_makes_the_same_check(flown, run, tmp_path):
    rgb, rng = flown.flight.render(20), np.random.default_rng(0)
    for name, spoil in {"blurred": defocused(4), "veiled": under("haze", 2.3), "wet": wet()}.items():
        Image.fromarray(spoil(rgb, rng)).save(tmp_path / f"{name}.png")
    said = run("classify", tmp_path, "--model", "canopy", "--m-per-px", flown.flight.m_per_px, "--json").stdout
    blurred, veiled, with_drop = json.loads(said)
    assert [(each["label"], each["score"]) for each in (blurred, veiled)] == [("blurred", None), ("veiled", None)]
    centres_px = np.array([(tile["x0"], tile["y0"]) for tile in with_drop["tiles"]])
    assert np.hypot(*(centres_px - (600, 450)).T).min() > 150
