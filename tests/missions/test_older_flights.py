import pytest

from tests.missions.makers import LON, START_S, foliage, gps, read, reasons, write_photo


def surveyed(folder, flights):
    """Each flight is a name, a day, its kilometres to the east and a number of photos."""
    for seed, (name, day, east_km, count) in enumerate(flights):
        for number in range(count):
            place, taken_s = gps(LON + east_km / 110 + number * 1e-4), START_S + 86_400 * day + 3 * number
            write_photo(folder / f"{name}-{number}.jpg", foliage(20 * seed + number), position=place, taken_s=taken_s)
    return {frame.file.partition("-")[0] for frame in read(folder).frames}


@pytest.mark.parametrize(
    ("flights", "kept"),
    [
        ([("old", 0, 0, 6), ("new", 120, 0, 4)], {"new"}),
        ([("flight", 0, 0, 6), ("gap", 4, 0, 2)], {"flight", "gap"}),
        ([("old", 0, 0, 6), ("new", 120, 0, 6), ("gap", 123, 0, 1)], {"new", "gap"}),
        ([("a", 0, 0, 3), ("b", 10, 0, 3), ("c", 20, 0, 3)], {"b", "c"}),
        ([("farm", 0, 5, 3), ("other", 20, 0, 3)], {"farm", "other"}),
        ([("farm", 0, 5, 3), ("other", 120, 0, 3)], {"other"}),
        ([("flight", 0, 0, 12), ("snapshot", 120, 0, 1)], {"flight"}),
        ([("reset", -9000, 0, 3), ("flight", 0, 0, 3)], {"reset", "flight"}),
    ],
)
def test_only_the_latest_flight_of_a_card_is_used(tmp_path, flights, kept):
    assert surveyed(tmp_path, flights) == kept


def test_the_older_flight_is_listed_with_its_date_and_is_no_loss(tmp_path):
    surveyed(tmp_path, [("old", 0, 0, 2), ("new", 120, 5, 2)])
    write_photo(tmp_path / "DJI_0001_T.JPG", foliage(size=(160, 128)), position=gps(), taken_s=START_S)
    card = read(tmp_path)
    assert reasons(card)["old-0.jpg"] == "It is from another flight, of 2026-03-02. The one of 2026-06-30 is surveyed."
    assert "2026-03-02" in str(card.assumptions[0]) and not any(report.is_lost for report in card.files)
