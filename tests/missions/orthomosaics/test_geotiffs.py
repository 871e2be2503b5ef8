import shutil

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import ExifTags, Image

from cocoascout.core.errors import UserError
from cocoascout.missions.card import read_card
from tests.missions.makers import LAT, LON, foliage, gps, write_photo
from tests.missions.rasters import ground, render, write

BANDS, PROFILE = render(ground(), (20, 20))
DEGREES_AS_METRES = PROFILE | {"transform": rasterio.Affine(1e-6, 0, -5.7, 0, -1e-6, 7)}


def used(path):
    with read_card(path) as card:
        assert not [report.file for report in card.files if report.is_lost]
        return [mosaic.entry.name for mosaic in card.orthomosaics], len(card.frames)


@pytest.mark.parametrize(
    ("bands", "profile", "cause"),
    [
        (BANDS[:1].astype(np.float32), PROFILE, "single-band"),
        (BANDS[[1, 1, 1]], PROFILE, "not true colour"),
        (BANDS[[1, 0, 1]], PROFILE, "not true colour"),
        (BANDS[[0, 1, 2, 1]], PROFILE, "multispectral"),
        (BANDS[[0, 1, 2, 1, 1]], PROFILE, "multispectral"),
        (BANDS, PROFILE | {"crs": None}, "coordinate system"),
        (BANDS, PROFILE | {"crs": "EPSG:4326"}, "coordinate system"),
        (BANDS, PROFILE | {"crs": 'LOCAL_CS["site",UNIT["metre",1]]'}, "coordinate system"),
        (BANDS, DEGREES_AS_METRES, "coordinate system"),
    ],
)
def test_a_raster_that_cannot_be_judged_says_why(tmp_path, bands, profile, cause):
    with read_card(write(tmp_path / "a.tif", bands, profile)) as card, pytest.raises(UserError, match=cause):
        card.require_frames()


def test_a_file_that_is_cut_off_says_so(tmp_path):
    path = write(tmp_path / "a.tif", BANDS, PROFILE)
    path.write_bytes(path.read_bytes()[:-2000])
    with read_card(path) as card, pytest.raises(UserError, match="cut off"):
        card.require_frames()


def test_a_tiff_placed_only_by_a_world_file_is_not_taken_for_a_photo(tmp_path):
    Image.fromarray(np.moveaxis(BANDS, 0, -1)).save(tmp_path / "a.tif")
    (tmp_path / "a.tfw").write_text("0.1\n0\n0\n-0.1\n196000\n772000\n")
    with read_card(tmp_path / "a.tif") as card, pytest.raises(UserError, match="as a GeoTIFF"):
        card.require_frames()


def test_a_virtual_raster_is_not_opened_whatever_its_name(tmp_path):
    write(tmp_path / "real.tif", BANDS, PROFILE)
    rasterio.shutil.copy(tmp_path / "real.tif", tmp_path / "a.tif", driver="VRT")
    (tmp_path / "a.tfw").write_text("0.1\n0\n0\n-0.1\n196000\n772000\n")
    with read_card(tmp_path / "a.tif") as card, pytest.raises(UserError, match="damaged"):
        card.require_frames()


def test_of_a_programs_output_only_the_orthophoto_is_used_and_nothing_is_lost(tmp_path):
    out = tmp_path / "all"
    write(out / "odm_orthophoto" / "odm_orthophoto.tif", BANDS, PROFILE)
    write(out / "odm_dem" / "dsm.tif", BANDS[:1].astype(np.float32), PROFILE)
    write(out / "index_map_color" / "NDVI.tif", BANDS[:, ::-1], PROFILE)
    Image.fromarray(np.moveaxis(BANDS, 0, -1)).save(out / "texture.png")
    for path in (out, tmp_path / shutil.make_archive(str(out), "zip", out)):
        assert used(path) == (["odm_orthophoto/odm_orthophoto.tif"], 0)


def test_a_tiff_photo_with_gps_is_still_a_photo(tmp_path):
    position = {1: "N", 2: (6.0, 58.0, 0.0), 3: "W", 4: (5.0, 44.0, 0.0)}
    Image.fromarray(foliage()).save(tmp_path / "a.tif", tiffinfo={ExifTags.IFD.GPSInfo: position})
    assert used(tmp_path) == ([], 1)


def test_a_flight_wins_over_an_orthomosaic_beside_it_but_snapshots_do_not(tmp_path):
    write(tmp_path / "last-year.tif", BANDS, PROFILE)
    for number in range(12):
        write_photo(tmp_path / f"{number}.jpg", foliage(number), position=gps(LON + number * 1e-4, LAT))
        if number == 2:
            assert used(tmp_path) == (["last-year.tif"], 0)
    assert used(tmp_path) == ([], 12)


def test_a_dark_tile_has_as_many_bits_as_its_neighbours(tmp_path):
    write(tmp_path / "bright.tif", BANDS.astype(np.uint16) * 16, PROFILE)
    write(tmp_path / "dark.tif", BANDS.astype(np.uint16) * 4, PROFILE)
    with read_card(tmp_path) as card:
        assert [mosaic.white for mosaic in card.orthomosaics] == [4095, 4095]
