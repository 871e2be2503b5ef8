import re

import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import hectares
from cocoascout.readers.rules_file import DEFAULT_RULES_FILE, read_rules
from tests.mapping.farms import make_plot


def rules_from(folder, text, encoding="utf-8"):
    (folder / "rules.toml").write_text(text, encoding=encoding)
    return read_rules(folder / "rules.toml")


def test_the_shipped_file_holds_the_defaults_and_its_examples_work(tmp_path):
    assert read_rules(DEFAULT_RULES_FILE) == Rules()
    (tmp_path / "roads.geojson").write_text(shapely.to_geojson(make_plot().shape), encoding="utf-8")
    text = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", DEFAULT_RULES_FILE.read_text(encoding="utf-8"))
    rules = rules_from(tmp_path, text, "utf-16")
    assert [rules.removal_for(trees) for trees in (1, 10, 11, 100, 101)] == [10, 10, 18, 18, 27]
    assert (rules.threshold, hectares(rules.not_cocoa)) == (0.5, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# removal_m = 15", "holds no rule"),
        ("removal_m = 12,5", "line 1"),
        ("removal = 15", '"removal" is repeated or is not a rule'),
        ("removal_m = 15\nRemoval_M = 5", "repeated"),
        ("removal_m = -10", "from 1 to 200"),
        ("cordon_m = nan", "from 1 to 200"),
        ("cordon_m = true", "must be a number"),
        ("threshold = 50", "to 1"),
        ("[[larger]]\nfrom_trees = 10", "needs from_trees and removal_m"),
        ("[[larger]]\nfrom_trees = 10\nremoval_m = 5", "at least as wide"),
        ("[[larger]]\nfrom_trees = 10\nremoval_m = 15\ncordon_m = 12", "not a rule here"),
        ('not_cocoa = "roads.kml"', "not in the same folder"),
    ],
)
def test_an_unclear_rule_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        rules_from(tmp_path, text)
