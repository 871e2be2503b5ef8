import io

import numpy as np
import pytest
from PIL import Image

from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import View
from cocoascout.field.findings import assess
from cocoascout.field.log.record import FieldRecord
from cocoascout.mapping.suspect_pictures import best_pictures, surroundings
from tests.mapping.farms import make_evidence, make_site


def pixels(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)), int)


def test_a_view_is_turned_north_up_and_centred_on_the_suspect():
    site = make_site([(10, 0, 3)])
    # Heading east at 0.1 m a pixel, the suspect is 100 px above the centre, and north is to the left.
    site.views[:] = [
        View(key, key, None, Camera(4000, 3000, 2500), Pose(east_m, 0, 50, 90), 1, True)
        for key, east_m in (("too far", -60), ("good", 0))
    ]
    whole = np.zeros((600, 800, 3), np.uint8)
    whole[190:210, 390:410] = (255, 0, 0)
    whole[190:210, 330:350] = (0, 0, 255)
    evidence = make_evidence(site, picture=lambda view: whole)
    (picture,) = map(pixels, best_pictures(evidence, assess(evidence, FieldRecord()).suspects[0], size_px=160))
    assert picture[80, 80] == pytest.approx((255, 0, 0), abs=12)
    assert picture[20, 80] == pytest.approx((0, 0, 255), abs=12)


def test_surroundings_come_from_the_mosaic_and_are_blank_beyond_it():
    evidence = make_evidence(make_site([(50, 0, 3)]))
    picture = pixels(surroundings(evidence, assess(evidence, FieldRecord()).suspects[0]))
    assert picture[300, 300] == pytest.approx((200, 190, 60), abs=15)
    assert picture[300, 100] == pytest.approx((50, 110, 50), abs=15)
    assert picture[300, 500].min() > 200


def test_a_close_up_is_shown_whole_however_small_its_spot():
    evidence = make_evidence(make_site([(20, 20, 0.9)]), closeups=True)
    (jpeg,) = best_pictures(evidence, assess(evidence, FieldRecord()).suspects[0])
    assert pixels(jpeg).shape == (300, 400, 3)
