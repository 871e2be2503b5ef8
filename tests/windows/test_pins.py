from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.windows import pins


def test_the_zip_pins_a_version_that_the_project_allows_of_each_dependency():
    lines = pins.LIBRARY_PINS.read_text(encoding="utf-8").splitlines()[1:]
    pinned = dict(line.split()[0].split("==") for line in lines)
    needed = [Requirement(line) for line in pins.project()["dependencies"]]
    unmet = [str(need) for need in needed if pinned.get(canonicalize_name(need.name), "0") not in need.specifier]
    assert unmet == [], 'Run "python start.py zip --pin".'
