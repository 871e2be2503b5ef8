import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np

from cocoascout.core.scoring import ScoreGrid
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import FILE, VERSION, reading, writing
from cocoascout.results.stored_work import Source
from tests.mapping.farms import make_site

VERSION_1 = lzma.decompress(Path(__file__).with_name("survey-version-1.sqlite.xz").read_bytes())
"""Written by 0.1.0."""


def test_version_1_is_read_whole_and_left_as_it_is(tmp_path):
    (tmp_path / FILE).write_bytes(VERSION_1)
    with reading(tmp_path) as store:
        (site,), scores = store.evidence().sites, store.observation("run", "view")
        assert store.source() == Source("card", "run", {})
    expected = make_site([(5, 5, 3)], half_m=30)
    assert np.array_equal(site.score, expected.score) and site.views == expected.views
    assert (site.crown, scores.crown, scores.score.tolist()) == (None, None, [[0.25, 0.75]])
    assert (tmp_path / FILE).read_bytes() == VERSION_1


def test_crowns_saved_over_version_1_come_back_and_raise_its_version(tmp_path):
    (tmp_path / FILE).write_bytes(VERSION_1)
    evidence = ResultsFolder(tmp_path).evidence
    site = replace(evidence.sites[0], crown=1 - evidence.sites[0].score)
    with writing(tmp_path) as store:
        store.add_observation("new", "view", ScoreGrid((0, 0, 8, 8), np.array([[0.25]]), np.array([[0.5]])))
        store.finish(replace(evidence, sites=[site]), Source("card", "new", {}))
    with reading(tmp_path) as store:
        assert np.array_equal(store.evidence().sites[0].crown, site.crown)
        assert store.observation("new", "view").crown.tolist() == [[0.5]]
        assert store.database.execute("PRAGMA user_version").fetchone() == (VERSION,) != (1,)
