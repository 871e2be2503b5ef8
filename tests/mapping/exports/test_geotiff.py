import numpy as np
import pytest
import rasterio
from pyproj import Transformer

from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.mapping.exports.geotiff import geotiffs
from tests.mapping.farms import FRAME, make_evidence, make_site


@pytest.mark.parametrize(("name", "frame"), [("imagery.tif", FRAME), ("imagery-site-2.tif", LocalFrame(-5.6, 7.1))])
def test_imagery_lies_on_its_ground_and_is_masked_only_where_there_is_no_picture(name, frame):
    gaps = [((0, 0, 10, 10), Cover.NOT_PHOTOGRAPHED), ((-50, -50, -40, -40), Cover.BLURRED)]
    files = geotiffs(make_evidence(make_site(gaps=gaps), make_site(gaps=gaps, frame=LocalFrame(-5.6, 7.1))))
    with rasterio.MemoryFile(files[name]()) as file, file.open() as raster:
        to_raster = Transformer.from_crs(4326, raster.crs.to_wkt(), always_xy=True).transform
        places = [to_raster(*frame.to_lonlat(xy)) for xy in ((-25, 20), (-45, -45), (9.7, 9.7), (10.3, 9.7))]
        sick, blurred, missed, beside = raster.sample(places, masked=True)
    np.testing.assert_allclose([sick, blurred, beside], [(200, 190, 60), (50, 110, 50), (50, 110, 50)], atol=12)
    assert [bool(pixel.mask.all()) for pixel in (sick, blurred, missed, beside)] == [False, False, True, False]
