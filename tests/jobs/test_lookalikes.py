from dataclasses import replace

import numpy as np
import pytest

from cocoascout.field.suspects import Status
from cocoascout.jobs.lookalikes import BACKBONE, lookalikes
from cocoascout.models.loading import builtin_models
from cocoascout.results.folder import ResultsFolder
from tests.jobs.redness import survey
from tests.mapping.farms import at
from tests.missions.rasters import ground, render, write

SOIL_EAST_M, BROWN_EAST_M = (-30, -15, 15), (0, 30)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """Three patches of smooth pale soil, the last a little redder, and two rough red crowns, in a row."""
    folder, leafy = tmp_path_factory.mktemp("farm"), ground(*((east_m, 0, 3) for east_m in BROWN_EAST_M))

    def colours(xy_m):
        rgb = leafy(xy_m)
        for east_m, red in zip(SOIL_EAST_M, (190, 190, 205)):
            rgb[np.hypot(xy_m[..., 0] - east_m, xy_m[..., 1]) < 3] = (red, 170, 130)
        return rgb

    findings = survey(write(folder / "a.tif", *render(colours, (80, 20))), folder / "out")
    return ResultsFolder(folder / "out").evidence, findings


def test_only_open_suspects_of_the_same_kind_are_offered_and_the_most_alike_first(farm):
    evidence, findings = farm
    first, twin, redder, crown, other_crown = (at(findings, east_m, 0) for east_m in (*SOIL_EAST_M, *BROWN_EAST_M))
    assert lookalikes(evidence, findings.suspects, replace(first, status=Status.REJECTED)) == [twin, redder]
    assert lookalikes(evidence, findings.suspects, crown) == [other_crown]
    assert lookalikes(evidence, [first, replace(twin, status=Status.CONFIRMED), redder], first) == [redder]


def test_each_place_is_described_once(farm):
    evidence, findings = farm
    expected = lookalikes(evidence, findings.suspects, findings.suspects[0])
    assert lookalikes(replace(evidence, picture=None), findings.suspects, findings.suspects[0]) == expected


def test_a_place_with_no_picture_is_like_no_other(farm):
    evidence, findings = farm
    unpictured = replace(evidence, survey_id="0", sites=[replace(evidence.sites[0], views=[])])
    assert lookalikes(unpictured, findings.suspects, findings.suspects[0]) == []


def test_its_weights_come_with_the_built_in_models_so_it_works_offline():
    assert any(BACKBONE in manifest.backbones for manifest in builtin_models())
