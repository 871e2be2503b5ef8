import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.results.folder import ResultsFolder


def test_a_later_flight_on_the_same_card_does_not_replace_the_map_of_the_first(flown, card_copy, tmp_path):
    later = replace(flown.flight, seed=3, size_px=(400, 300), start_s=flown.flight.start_s + 120 * 86_400)
    write_stills(later, card_copy / "101MEDIA")
    with pytest.raises(UserError, match="another flight"):
        run_survey(card_copy, shutil.copytree(flown.results, tmp_path / "results"))


def test_the_ground_of_photos_refused_for_their_colour_is_unseen_and_says_why(flown, card_copy, tmp_path):
    photos = sorted(card_copy.glob("*.JPG"))
    for path in photos[2:-2]:
        path.unlink()
    for path in photos[-2:]:
        with Image.open(path) as photo:
            magenta, tags = 255 - np.asarray(photo), {name: photo.info[name] for name in ("exif", "xmp")}
        Image.fromarray(magenta).save(path, **tags)
    findings = run_survey(card_copy, tmp_path / "results")
    (site,) = ResultsFolder(tmp_path / "results").evidence.sites
    column, row = site.grid.to_cells(site.views[-1].pose.position_m[:2]).astype(int)
    assert site.cover[row, column] == Cover.NOT_TRUE_COLOUR and (site.cover == Cover.JUDGED).any()
    assert Cover.NOT_TRUE_COLOUR in {zone.cause for zone in findings.zones}
