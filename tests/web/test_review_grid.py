"""Review's grid, and dismissing look-alikes together."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from cocoascout.field.log.events import Action
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.library import SurveySettings
from tests.jobs.redness import survey
from tests.mapping.farms import at
from tests.missions.rasters import ground, render, write
from tests.results.folders import ordered, say

SOIL_M = [(east_m, north_m) for east_m in (-30, -15, 0, 15) for north_m in (-15, 0, 15)]
CROWNS_M = [(30, -15), (30, 15)]
SMALL_SCREEN = {"viewport": {"width": 390, "height": 700}}


@pytest.fixture(scope="module")
def patchy(tmp_path_factory):
    """Twelve patches of smooth pale soil, and two rough red crowns."""
    folder, leafy = tmp_path_factory.mktemp("patchy"), ground(*((*xy_m, 3) for xy_m in CROWNS_M))

    def colours(xy_m):
        rgb = leafy(xy_m)
        for centre_m in SOIL_M:
            rgb[np.linalg.norm(xy_m - centre_m, axis=-1) < 3] = (190, 170, 130)
        return rgb

    findings = survey(write(folder / "a.tif", *render(colours, (80, 50))), folder / "out")
    soil, crowns = ([at(findings, *xy_m).id for xy_m in places_m] for places_m in (SOIL_M, CROWNS_M))
    return SimpleNamespace(results=folder / "out", soil=soil, crowns=crowns)


@pytest.fixture
def folder(library, patchy):
    return ResultsFolder(shutil.copytree(patchy.results, library.surveys.add(SurveySettings("Patchy")).results))


@pytest.fixture
def review(url, folder):
    return f"{url}surveys/{folder.path.parent.name}/review"


def decided(folder, action):
    return {suspect.id for suspect in ResultsFolder(folder.path).findings.suspects if suspect.decision == action}


def dismiss_and_see_lookalikes(page, place_id):
    page.locator("#grid li", has_text=place_id).get_by_role("button", name="Not cocoa").click()
    page.get_by_role("button", name="See look-alikes").click()
    expect(page.locator("#alike input").first).to_be_checked()


def ticks(page, state=""):
    return page.locator(f"#alike input{state}").evaluate_all("ticks => ticks.map((tick) => tick.value)")


def test_lookalikes_are_dismissed_together_and_one_step_undoes_it(open_page, review, folder, patchy):
    example, sent, spared, *others = patchy.soil
    say(folder, sent, Action.SENT)
    page = open_page(review, viewport={"width": 1280, "height": 900})
    page.get_by_role("button", name="All suspects").click()
    expect(page.locator("#grid li")).to_have_count(14)
    dismiss_and_see_lookalikes(page, example)
    assert set(ticks(page)) == {spared, *others}
    expect(page.locator("#alike :checked")).to_have_count(10)
    page.get_by_role("checkbox", name=spared).uncheck()
    page.get_by_role("button", name="Dismiss the ticked (9)").click()
    expect(page.locator("#offer")).to_contain_text("Not cocoa: 10 suspects.")
    expect(page.get_by_role("button", name="See look-alikes")).to_be_hidden()
    assert decided(folder, Action.DISMISSED) == {example, *others}

    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator("#tally")).to_have_text("Left to review: 13")
    assert (decided(folder, Action.DISMISSED), decided(folder, Action.SENT)) == (set(), {sent})


def test_what_is_off_the_screen_is_not_dismissed_until_it_has_been_seen(open_page, review, folder, patchy):
    page = open_page(f"{review}#all", **SMALL_SCREEN)
    dismiss_and_see_lookalikes(page, patchy.soil[0])
    offered = ticks(page)
    page.locator("#alike li").last.scroll_into_view_if_needed()
    expect(page.locator("#alike input").last).to_be_checked()
    assert set(ticks(page, ":disabled")) >= set(offered[4:6])  # the row that was scrolled past
    page.locator("#dismiss-alike").click()
    expect(page.locator("#offer")).to_contain_text("suspects.")
    dismissed = decided(folder, Action.DISMISSED)
    assert dismissed == {patchy.soil[0], *ticks(page, ":checked")}
    assert dismissed.isdisjoint(offered[4:6])
    expect(page.get_by_role("button", name=f"See look-alikes ({12 - len(dismissed)})")).to_be_visible()


def test_a_picture_that_did_not_load_was_not_seen(browser, review, patchy):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.route(f"**/places/{patchy.soil[1]}/picture.jpg*", lambda route: route.abort())
    page.goto(f"{review}#all")
    page.locator("#grid li", has_text=patchy.soil[0]).get_by_role("button", name="Not cocoa").click()
    page.get_by_role("button", name="See look-alikes").click()
    expect(page.locator("#alike :checked")).to_have_count(10)
    assert ticks(page, ":disabled") == [patchy.soil[1]]
    page.close()


def test_undoing_a_group_leaves_a_scouts_later_verdict_alone(browser, review, folder, patchy):
    example, other = patchy.crowns
    page = browser.new_page()
    page.goto(f"{review}#{example}")
    expect(page.locator("#name")).to_contain_text(example)
    page.keyboard.press("Digit1")
    page.get_by_role("button", name="See look-alikes (1)").click()
    page.keyboard.press("Digit1")  # the page behind the pictures takes no keys
    page.get_by_role("button", name="Dismiss the ticked (1)").click()
    expect(page.locator("#offer")).to_contain_text("Not cocoa: 2 suspects.")
    say(folder, other, Action.CONFIRMED)
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator("#toast")).to_contain_text(f"{other} has changed")
    expect(page.locator("#offer")).to_contain_text(f"Not cocoa: {example}.")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator("#tally")).to_have_text("Left to review: 13")
    page.close()
    assert (ordered(folder), decided(folder, Action.DISMISSED)) == ({other}, set())
