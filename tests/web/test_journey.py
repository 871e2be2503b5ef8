"""The app in a real browser. `open_page` fails a test on any console error or outside request."""

from filelock import FileLock
from playwright.sync_api import expect

from cocoascout.field.log.events import Action, Origin
from cocoascout.field.rules import Rules
from cocoascout.results.folder import ResultsFolder

PATIENCE_MS = 300_000
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def test_from_a_folder_to_a_printed_order_in_french(url, open_page, farm, library):
    page = open_page(url, locale="fr-CI")
    page.get_by_role("link", name="Nouveau relevé").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choisir un dossier").click()
    chooser.value.set_files(farm.card)
    expect(page.get_by_label("Nom du relevé")).to_have_value("Ferme N'Guessan")
    page.get_by_label("Limites des parcelles").set_input_files(farm.plots)
    page.get_by_role("button", name="Lancer le relevé").click()
    expect(page.frame_locator("iframe").get_by_text("Légende")).to_be_visible(timeout=PATIENCE_MS)

    page.get_by_role("link", name="Ordres").click()
    expect(page.get_by_text("Aucun ordre de travaux")).to_be_visible()
    page.get_by_role("link", name="Examen").click()
    expect(page.locator("#picture img")).to_be_visible()
    sent, dismissed = (suspect.id for suspect in farm.findings.suspects[:2])
    page.keyboard.press("Digit2")
    expect(page.locator("#name")).to_contain_text(dismissed)
    page.keyboard.press("Digit1")
    expect(page.locator("#tally")).not_to_contain_text("Enregistrement")

    page.get_by_role("link", name="Prospecteurs", exact=True).click()
    page.get_by_role("button", name="Préparer le kit").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="GPX").click()
    route = download.value.path().read_text(encoding="utf-8")
    assert sent in route
    assert dismissed not in route
    page.get_by_role("link", name=sent).click()
    page.get_by_label("Swollen shoot : confirmé").check()
    page.get_by_label("Arbres malades").fill("12")
    page.get_by_role("button", name="Enregistrer le verdict").click()
    expect(page.get_by_text("Verdicts enregistrés : 1.")).to_be_visible()

    page.add_init_script("window.print = () => (top.printed = location.href)")
    page.get_by_role("link", name="Ordres").click()
    expect(page.get_by_role("heading", name="Bouaflé 1")).to_be_visible()
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Émettre les ordres").click()
    page.get_by_role("button", name="Imprimer").click()
    page.goto(page.wait_for_function("() => window.printed").json_value())
    for text in ("Ordre de travaux", "Bouaflé 1", "Ferme N'Guessan", sent):
        expect(page.locator("body")).to_contain_text(text)
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 1


def test_reviewing_by_touch_and_drawing_by_keyboard(url, open_page, entry, farm):
    first = farm.findings.suspects[0]
    page = open_page(f"{url}surveys/{entry.id}/review", **PHONE)
    page.get_by_role("button", name="Redraw").tap()
    size = page.locator("#map").bounding_box()
    for x, y in ((-50, -40), (50, -40), (50, 50), (-50, 50)):
        page.locator("#map").tap(position={"x": size["width"] / 2 + x, "y": size["height"] / 2 + y})
    page.get_by_role("button", name="Save the outline").tap()
    expect(page.get_by_role("button", name="Not cocoa")).to_be_visible()

    page.keyboard.press("Digit4")
    for count, key in enumerate(("ArrowRight", "ArrowDown", "ArrowLeft"), 1):
        page.keyboard.press(f"Shift+{key}")
        page.keyboard.press("Space")
        expect(page.locator(".corner")).to_have_count(count)
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_contain_text(f"/{len(farm.findings.suspects) + 1}")
    redrawn, added = (place.events[0] for place in ResultsFolder(entry.results).record.places.values())
    assert (redrawn.place, redrawn.action, len(redrawn.outline.exterior.coords)) == (first.id, Action.REDRAWN, 5)
    assert redrawn.outline.intersects(first.outline)
    assert added.origin == Origin.DESK

    page.get_by_role("button", name="Français").tap()
    expect(page.get_by_role("button", name="Pas du cacao")).to_be_visible()
    for name in ("scouts", "details", f"places/{first.id}", "../../", "../../plan"):
        page.goto(f"{url}surveys/{entry.id}/{name}")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], name


def test_a_folder_is_picked_in_the_page_and_not_copied(url, open_page, farm, library):
    page = open_page(f"{url}new")
    page.get_by_role("button", name="without copying").click()
    expect(page.get_by_label("Folder", exact=True)).not_to_have_value("")
    page.get_by_label("Folder", exact=True).fill(str(farm.card.parent))
    page.keyboard.press("Enter")
    page.get_by_role("button", name=farm.card.name).click()
    expect(page.get_by_label("Folder", exact=True)).to_have_value(str(farm.card))
    page.get_by_role("button", name="Use this folder").click()
    with FileLock(library.home / ".worker.lock"):
        page.get_by_role("button", name="Start the survey").click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Carry on")).to_be_visible()
    (entry,), _faults = library.surveys.entries()
    assert entry.settings.flight == str(farm.card)
    assert [path.name for path in entry.folder.iterdir()] == ["entry.json"]


def test_a_survey_with_no_suspect_is_not_called_healthy(url, open_page, entry):
    ResultsFolder(entry.results).redraw(rules=Rules(threshold=0.9999))
    page = open_page(f"{url}surveys/{entry.id}/review")
    expect(page.get_by_text("no proof of health")).to_be_visible()
    page.keyboard.press("Digit1")
    page.get_by_role("button", name="Add a suspect").click()
    expect(page.get_by_role("button", name="Save the outline")).to_be_disabled()
