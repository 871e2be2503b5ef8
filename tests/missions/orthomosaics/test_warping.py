import cv2
import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.warp import Resampling, reproject

from cocoascout.core.errors import UserError
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.missions.card import read_card
from cocoascout.missions.orthomosaics.warping import read_ground
from tests.missions.rasters import FRAME, GREEN, ground, render, write, write_part

GRID = Grid(-25, 20, 0.1, 400, 500)
IN_FEET = "+proj=utm +zone=30 +datum=WGS84 +units=us-ft"


def read(path, frame=FRAME, grid=GRID):
    with read_card(path) as card:
        card.require_frames()
        return read_ground(card.orthomosaics, frame, grid)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    crs=st.sampled_from(["EPSG:32630", "EPSG:32629", "EPSG:3857", "EPSG:4326", "EPSG:2041", IN_FEET]),
    m_per_px=st.floats(0.035, 0.18),
    turn_deg=st.sampled_from([0, 17, 90, 200]),
    south_up=st.booleans(),
)
def test_a_disc_keeps_its_place_and_size_in_any_system(tmp_path_factory, **how):
    path = write(tmp_path_factory.mktemp("disc") / "Bouaflé #2!.tif", *render(ground((6, -4, 3)), (26, 24), **how))
    rgb, is_shown = read(path)
    is_red = rgb[..., 0] > rgb[..., 1]
    assert GRID.centres()[is_red].mean(0) == pytest.approx((6, -4), abs=0.03)
    assert is_red.sum() * 0.01 == pytest.approx(np.pi * 9, rel=0.03)
    assert is_shown.sum() * 0.01 == pytest.approx(26 * 24, rel=0.015)


def test_fine_detail_is_averaged_and_not_dropped(tmp_path):
    bands, profile = render(ground(), (10, 10), m_per_px=0.025)
    bands[:] = np.reshape(GREEN, (3, 1, 1))
    bands[1, :, ::4] = 200
    rgb, _ = read(write(tmp_path / "a.tif", bands, profile))
    assert rgb[170:230, 220:280, 1] == pytest.approx(140, abs=4)


def alpha(bands, is_kept, opaque):
    return np.concatenate([bands, (is_kept * opaque)[None].astype(bands.dtype)])


def wide(bands, white):
    return np.rint(bands * (white / 255)).astype(np.uint16)


JPEG = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}
WAYS = {
    "alpha": lambda b, kept: (alpha(b, kept, 255), {"photometric": "rgb", "alpha": "yes"}),
    "unnamed alpha": lambda b, kept: (alpha(b, kept, 255), {"photometric": "minisblack"}),
    "opaque alpha over black": lambda b, kept: (alpha(b * kept, kept | True, 255), {}),
    "mask": lambda b, kept: (b, {"mask": kept, **JPEG}),
    "nodata": lambda b, kept: (np.where(kept, b, 77).astype(np.uint8), {"nodata": 77}),
    "nodata in JPEG": lambda b, kept: (b * kept, {"nodata": 0, **JPEG}),
    "black": lambda b, kept: (b * kept, {}),
    "white in JPEG": lambda b, kept: (np.where(kept, b, 255).astype(np.uint8), JPEG),
    "16 bits": lambda b, kept: (alpha(wide(b, 65535), kept, 65535), {"bigtiff": "yes", "endianness": "big"}),
    "12 bits in 16": lambda b, kept: (np.where(kept, wide(b, 4095), 65535).astype(np.uint16), {}),
    "8 bits in 16": lambda b, kept: (alpha(wide(b, 255), kept, 255), {"photometric": "rgb", "alpha": "yes"}),
    "fractions": lambda b, kept: (np.where(kept, b / 255, np.nan).astype(np.float32), {}),
    "COG": lambda b, kept: (alpha(b, kept, 255), {"driver": "COG", "blocksize": 128}),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Bands, their profile, a slanting border to cut them by, and what the whole file reads as."""
    bands, profile = render(ground((6, -4, 3)))
    rows, columns = np.indices(bands.shape[1:])
    return bands, profile, rows + columns > 250, read(write(tmp_path_factory.mktemp("clean") / "a.tif", bands, profile))


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_storing_gives_the_same_colours_and_no_border(clean, way, tmp_path):
    bands, profile, is_kept, (expected, _) = clean
    stored, options = WAYS[way](bands, is_kept)
    rgb, is_shown = read(write(tmp_path / "a.tif", stored, profile, **options))
    kept_m2 = is_kept.sum() * 0.08**2
    assert kept_m2 - 45 < is_shown.sum() * 0.01 < kept_m2 + 3  # the border is 28 m long, and may lose its fringe
    misses = np.abs(rgb[is_shown].astype(int) - expected[is_shown]).max(1)
    assert np.median(misses) <= 6
    assert np.mean(misses > 60) < 1e-3


def test_a_mask_beside_the_file_is_used_and_may_not_name_other_files(clean, tmp_path):
    bands, profile, is_kept, _ = clean
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        path = write(tmp_path / "a.tif", bands, profile, mask=is_kept)
    assert read(path)[1].sum() * 0.01 == pytest.approx(is_kept.sum() * 0.08**2, rel=0.005)
    (tmp_path / "a.tif.msk").write_text('<VRTDataset rasterXSize="500" rasterYSize="375"><VRTRasterBand/></VRTDataset>')
    with pytest.raises(UserError, match=r"a\.tif\.msk is cut off or damaged"):
        read(path)


@pytest.mark.parametrize("overlap_px", [0, 60])
def test_tiles_join_without_a_seam(clean, tmp_path, overlap_px):
    bands, profile, _, (expected, expected_shown) = clean
    write_part(tmp_path / "west.tif", bands, profile, slice(0, 313 + overlap_px))
    write_part(tmp_path / "east.tif", bands, profile, slice(313, 500))
    rgb, is_shown = read(tmp_path)
    inner = np.s_[60:340, 60:440]
    assert is_shown[inner].all() and expected_shown[inner].all()
    assert np.abs(rgb[inner].mean(0) - expected[inner].mean(0)).max() < 4


def test_one_tiles_black_collar_does_not_hide_its_neighbour(clean, tmp_path):
    bands, profile, is_kept, (_, expected_shown) = clean
    write(tmp_path / "a.tif", bands * is_kept, profile)
    write(tmp_path / "b.tif", bands, profile)
    rgb, is_shown = read(tmp_path)
    assert is_shown[expected_shown].all() and rgb[is_shown][:, 1].min() > 40


@pytest.mark.parametrize("name", ["philippines.tif", "zanzibar_1.tif"])
def test_real_files_lie_where_gdal_puts_them(shared_data, name):
    grid, by_gdal = Grid(-30, 60, 0.1, 512, 512), np.zeros((512, 512), np.float32)
    with rasterio.open(shared_data / "orthomosaics" / name) as raster:
        frame, transform = LocalFrame(*raster.lnglat()), rasterio.Affine(0.1, 0, -30, 0, -0.1, 60)
        target = {"dst_crs": frame.proj_string, "dst_transform": transform, "resampling": Resampling.average}
        reproject(rasterio.band(raster, 2), by_gdal, **target)
    rgb, _ = read(shared_data / "orthomosaics" / name, frame, grid)
    shift_px, likeness = cv2.phaseCorrelate(by_gdal, rgb[..., 1].astype(np.float32))
    assert np.hypot(*shift_px) < 0.3 and likeness > 0.5
