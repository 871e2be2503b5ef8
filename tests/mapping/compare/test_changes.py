"""Scores built by hand. The imagery is left out, so the flights agree only as well as GPS does."""

from dataclasses import replace

import numpy as np
import pytest

from cocoascout.core.evidence import Cover
from cocoascout.field.findings import assess
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.suspects import Status
from cocoascout.mapping.compare.changes import Trend
from cocoascout.mapping.compare.comparison import compare
from tests.mapping.farms import make_evidence, make_site

BLURRED = [((-20, -20, 20, 20), Cover.BLURRED)]


def survey(patches, gaps=(), peak=1.0, status=Status.SUSPECTED):
    site = make_site(patches, gaps=gaps)
    evidence = make_evidence(replace(site, mosaic=None, score=np.minimum(site.score, peak)))
    findings = assess(evidence, FieldRecord())
    return evidence, replace(findings, suspects=[replace(suspect, status=status) for suspect in findings.suspects])


@pytest.mark.parametrize(
    ("before", "after", "trends"),
    [
        ({"patches": []}, {"patches": [(0, 0, 4)]}, [Trend.NEW]),
        ({"patches": [(0, 0, 4)]}, {"patches": []}, [Trend.GONE]),
        ({"patches": [(0, 0, 2)]}, {"patches": [(5, 3, 2)]}, [Trend.UNCHANGED]),
        ({"patches": [(0, 0, 4)]}, {"patches": [(0, 0, 15)]}, [Trend.GROWN]),
        ({"patches": [(0, 0, 15)]}, {"patches": [(0, 0, 4)]}, [Trend.SHRUNK]),
        ({"patches": [(0, 0, 4)]}, {"patches": [], "gaps": BLURRED}, [Trend.NOT_SEEN]),
        ({"patches": [], "gaps": BLURRED}, {"patches": [(0, 0, 4)]}, [Trend.FIRST_SEEN]),
        ({"patches": [(0, 0, 4)], "peak": 0.45}, {"patches": [(0, 0, 4)], "peak": 0.55}, [Trend.BORDERLINE]),
        ({"patches": [(0, 0, 4)], "peak": 0.55}, {"patches": [(0, 0, 4)], "peak": 0.45}, [Trend.BORDERLINE]),
        ({"patches": [(0, 0, 4)], "status": Status.REJECTED}, {"patches": [(2, 0, 4)]}, []),
        ({"patches": []}, {"patches": []}, []),
    ],
)
def test_trends(before, after, trends):
    assert [change.trend for change in compare(*survey(**before), *survey(**after)).changes] == trends
