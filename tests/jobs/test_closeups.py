import numpy as np
import pytest
from PIL import Image, ImageFilter
from PIL.ExifTags import GPS, IFD

from cocoascout.field.zones import Kind
from cocoascout.jobs.survey import run_survey
from cocoascout.results.folder import ResultsFolder


def geotag(photo, path, north_seconds):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: (6, 0, north_seconds),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSLongitude: (5, 30, 0),
    }
    photo.save(path, exif=exif, quality=95)


def test_a_scouts_photos_become_points_and_the_ground_between_stays_unjudged(shared_data, tmp_path):
    sick, healthy = (
        Image.open(min((shared_data / "cocoa-closeups" / name).iterdir())) for name in ("cssvd", "healthy")
    )
    (tmp_path / "phone").mkdir()
    for north_seconds, photo in enumerate((sick, healthy, sick.filter(ImageFilter.GaussianBlur(12)))):
        geotag(photo, tmp_path / "phone" / f"{north_seconds}.jpg", north_seconds)
    findings = run_survey(tmp_path / "phone", tmp_path / "out", model="closeup")
    (suspect,) = findings.suspects
    assert suspect.lonlat == pytest.approx((-5.5, 6), abs=1e-5)
    assert findings.judged_ha < 0.003
    assert findings.shapes(Kind.UNSEEN)
    assert [skip.file for skip in ResultsFolder(tmp_path / "out").evidence.skipped] == ["2.jpg"]


def test_the_closeup_model_judges_nothing_from_survey_height(flown, tmp_path):
    findings = run_survey(flown.card, tmp_path, model="closeup")
    assert (findings.judged_ha, findings.suspects) == (0, [])
    assert np.isnan(ResultsFolder(tmp_path).evidence.sites[0].score).all()
