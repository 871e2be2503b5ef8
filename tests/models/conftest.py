import json

import cv2
import numpy as np
import pytest
from PIL import Image

SPOTS = {"healthy": None, "rust": (190, 90, 30), "mosaic": (235, 230, 70)}


def _leaf(seed, spots=None, size_px=96):
    """A mottled green picture, with spots of a colour if it is sick."""
    random = np.random.default_rng(seed)
    shade = cv2.resize(random.uniform(0.6, 1.2, (size_px // 6, size_px // 6)), (size_px, size_px))
    rgb = (shade[..., None] * (50, 140, 50) + random.normal(0, 6, (size_px, size_px, 3))).clip(0, 255).astype(np.uint8)
    for x, y in random.integers(0, size_px, (14 if spots else 0, 2)).tolist():
        cv2.circle(rgb, (x, y), size_px // 14, spots, -1)
    return rgb


@pytest.fixture(scope="session")
def leaf():
    return _leaf


@pytest.fixture(scope="session")
def write_leaves():
    """Class folders, with a subfolder for each farm."""

    def write(folder, classes=("healthy", "rust"), farms=("a", "b", "c"), each=4, seed=0):
        for label in classes:
            for farm in farms:
                (folder / label / farm).mkdir(parents=True)
                for index in range(each):
                    seed += 1
                    Image.fromarray(_leaf(seed, SPOTS[label])).save(folder / label / farm / f"{index}.png")
        return folder

    return write


@pytest.fixture(scope="session")
def leaves(write_leaves, tmp_path_factory):
    return write_leaves(tmp_path_factory.mktemp("leaves"), classes=SPOTS)


@pytest.fixture(scope="session")
def crowns(tmp_path_factory):
    """Frames of two flights, with a box on each of their brown crowns. Frame 0's are at (40, 24) and (88, 100)."""
    folder, rows = tmp_path_factory.mktemp("crowns"), ["file,group,label,x0,y0,x1,y1"]
    for index in range(16):
        rgb = _leaf(1000 + index, size_px=128)
        for x, y in ((40 + 3 * index, 24 + index), (88 - 4 * index, 100 - index)):
            cv2.circle(rgb, (x, y), 12, SPOTS["rust"], -1)
            rows.append(f"{index}.png,flight{index % 2},dead,{x - 12},{y - 12},{x + 12},{y + 12}")
        Image.fromarray(rgb).save(folder / f"{index}.png")
    (folder / "boxes.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def classify(run):
    return lambda *arguments: json.loads(run("classify", *arguments, "--json").stdout)


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COCOASCOUT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
