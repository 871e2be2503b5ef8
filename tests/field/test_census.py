import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.field.census import SOUND_FROM_M, Census, SiteCensus
from tests.mapping.farms import degrees, make_site, metres

SITE = make_site()
WALKED_M = shapely.box(-50, -50, 50, 25)


def against(*trees_m, **options):
    return SiteCensus(SITE, 0.5, Census([degrees(shapely.Point(xy)) for xy in trees_m], degrees(WALKED_M), **options))


def test_a_point_beside_its_tree_is_learnt_at_the_tree_unless_it_is_exact():
    for gps_error_m, expected_m in ((5, (20, -20)), (0, (24, -20))):
        (sick,) = [place for place in against((24, -20), gps_error_m=gps_error_m).known_places() if place.is_sick]
        assert metres(sick.outline).centroid.distance(shapely.Point(expected_m)) < 1.5


def test_a_false_suspect_is_learnt_as_sound_only_where_the_census_walked():
    sound_m = shapely.union_all([metres(place.outline) for place in against().known_places()])
    assert list(shapely.contains_xy(sound_m, [(-25, 20), (20, -20), (30, 30)])) == [True, True, False]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.floats(-70, 70), st.floats(-70, 70)), min_size=1, max_size=6))
def test_no_sound_place_is_near_a_sick_tree_or_off_the_ground_walked(trees_m):
    for place in against(*trees_m).known_places():
        gap_m = metres(place.outline).distance(shapely.multipoints(trees_m))
        if place.is_sick:
            assert gap_m < 5
        else:
            assert gap_m > 5 + SOUND_FROM_M and WALKED_M.buffer(0.01).contains(metres(place.outline))
