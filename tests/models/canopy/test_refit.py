import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.missions.simulated.farm import Outbreak
from cocoascout.models.canopy.old_and_new import Flagged, old_and_new
from cocoascout.models.canopy.refit import Example, refit
from cocoascout.models.loading import load_model
from tests.models.canopy.pictures import CELLS_M, found_and_marked, picture

SPOTS_M = [(east_m, north_m) for east_m in (-20, 0, 20) for north_m in (-20, 20)]
RED, BLUE = [1, 0, 2], [2, 0, 1]


def near(centre_m, radius_m):
    return np.linalg.norm(CELLS_M - centre_m, axis=2) < radius_m


def example(rgb, centre_m, confirmed, radius_m=3):
    return Example(f"{id(rgb)} {centre_m}", confirmed, rgb, np.argwhere(near(centre_m, radius_m))[:, ::-1] * 8)


def learnt(model, examples, folder):
    """None if it was refused, in which case nothing may be left."""
    try:
        refit(model, examples, folder / "local", "from a test")
    except UserError as error:
        assert "No model was made" in str(error)
        assert not any(folder.iterdir())
        return None
    return load_model(folder / "local")


def test_verdicts_that_it_agrees_with_change_nothing(model, tmp_path):
    rgb, _ = picture(1)
    examples = [example(rgb, (-12, 12), True), *(example(rgb, (x_m, 26), False) for x_m in (-24, 0, 24))]
    local = learnt(model, examples, tmp_path)
    compared = old_and_new(local.manifest)
    assert (compared.confirmed, compared.rejected, compared.new) == (1, 3, Flagged(found=1, false=0))
    assert old_and_new(model.manifest) is None
    assert found_and_marked(local, *picture(2)) == found_and_marked(model, *picture(2))


@pytest.mark.parametrize("seed", range(1, 4))
def test_dismissing_real_outbreaks_gives_no_model_that_misses_one(model, tmp_path, seed):
    rgb, distances_m = picture(seed, (*(Outbreak(*xy_m, 4) for xy_m in SPOTS_M[:5]), Outbreak(20, 20, 8)))
    local = learnt(model, [example(rgb, xy_m, False) for xy_m in SPOTS_M[:5]], tmp_path)
    assert found_and_marked(local or model, rgb, distances_m)[0][-1]


@pytest.mark.parametrize("seed", range(1, 4))
def test_confirming_sound_trees_gives_no_model_that_flags_the_farm(model, tmp_path, seed):
    rgb, _ = picture(seed, ())
    quiet = [example(rgb, (east_m, 0), None, radius_m=7.5) for east_m in (-24, -8, 8, 24)]
    local = learnt(model, [example(rgb, xy_m, True) for xy_m in SPOTS_M] + quiet, tmp_path)
    before, after = (
        by.score_grid(rgb).score[near((0, 0), 12)] >= by.manifest.threshold for by in (model, local or model)
    )
    assert after.mean() <= before.mean() + 0.005


def recoloured(seed, channels):
    """A sound farm whose crowns at `SPOTS_M` have their red, green and blue swapped."""
    rgb, _ = picture(seed, ())
    is_changed = np.any([near(xy_m, 4) for xy_m in SPOTS_M], axis=0).repeat(8, axis=0).repeat(8, axis=1)
    rgb[is_changed] = rgb[is_changed][:, channels]
    return rgb


def test_a_model_that_loses_a_confirmed_place_is_refused_with_the_counts(model, tmp_path):
    rgb = recoloured(1, RED)
    score = model.score_grid(rgb).score
    worst_m = max(SPOTS_M, key=lambda xy_m: score[near(xy_m, 3)].mean())
    look_alikes = [rgb.copy() for _ in range(4)]
    examples = [example(rgb, worst_m, True), *(example(other, worst_m, False) for other in look_alikes)]
    with pytest.raises(UserError, match="it finds 0 where the built-in model finds 1"):
        refit(model, examples, tmp_path / "local", "from a test")


def test_it_learns_a_symptom_that_it_missed(model, tmp_path):
    def found(by, rgb):
        flagged = by.score_grid(rgb).score >= by.manifest.threshold
        return sum(flagged[near(xy_m, 4)].sum() >= 5 for xy_m in SPOTS_M)

    farms = [recoloured(seed, BLUE) for seed in range(1, 5)]
    local = learnt(model, [example(rgb, xy_m, True) for rgb in farms[:3] for xy_m in SPOTS_M], tmp_path)
    assert found(model, farms[3]) < len(SPOTS_M) / 2 < found(local, farms[3])
    assert found_and_marked(local, *picture(5))[1] <= found_and_marked(model, *picture(5))[1] + 0.005
