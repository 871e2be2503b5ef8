"""The manual's links, commands and options are those of the product."""

import re
from pathlib import Path

import click
import pytest

from cocoascout import api
from cocoascout.cli.main import cli

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]
MOST_WORDS = 14_400
"""Just under the first release's manual. A new feature makes room for itself."""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_of(command):
    return {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}


def unknown_words(words):
    """The subcommands and options of a command line that `cocoascout` does not have."""
    command, words = cli, iter(words)
    for word in words:
        if word.startswith("--"):
            if word not in options_of(command):
                yield word
            elif word == "--lang":
                next(words)
        elif isinstance(command, click.Group) and (command := command.get_command(None, word)) is None:
            yield word
            return


def test_the_manual_stays_short():
    assert sum(len(text_of(page).split()) for page in MANUAL) < MOST_WORDS


def test_the_readme_leads_to_every_page():
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in text_of(MANUAL[0])] == []


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@each_page
def test_the_commands_shown_have_those_options(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text_of(page), re.S))
    lines = re.findall(r"^cocoascout ([^#\n]+)", blocks, re.M) + re.findall(r"`cocoascout ([^`]+)`", text_of(page))
    assert [word for line in lines for word in unknown_words(line.split())] == []


def test_the_code_names_only_pages_that_exist():
    sources = [path for folder in ("cocoascout", "scripts", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    named = {name for source in sources for name in re.findall(r"docs/[\w-]+\.md", text_of(source))}
    assert [name for name in sorted(named) if not (ROOT / name).exists()] == []


def test_every_name_of_the_api_is_described():
    assert [name for name in api.__all__ if name not in text_of(ROOT / "docs" / "api.md")] == []
