import re

import pytest

from cocoascout.core.i18n import LANGUAGES, catalogue

TITLES = {
    "en": ["From the flight to the work order", "What to look for on the tree"],
    "fr": ["Du vol à l'ordre de travaux", "Que chercher sur l'arbre"],
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_guide_opens_from_the_first_page_and_prints_on_two_a4_pages(pages_url, open_page, language):
    page = open_page(pages_url, locale=language)
    page.get_by_role("link", name=catalogue(language).get("Field guide", "Field guide")).click()
    page.wait_for_url("**/guide")
    assert page.locator(".sheet h1").all_text_contents() == TITLES[language]
    pdf = page.pdf(prefer_css_page_size=True)
    assert pdf.count(b"/Type /Page\n") == 2
    assert len(re.findall(rb"/MediaBox \[0 0 59[45]\.?\d* 84[12]\.?\d*\]", pdf)) == 2, "A4 is 595 by 842 points"


def test_every_picture_is_drawn_and_the_button_prints(pages_url, open_page):
    page = open_page(pages_url + "guide")
    widths = page.locator(".sheet svg > use").evaluate_all("uses => uses.map(use => use.getBBox().width)")
    assert len(widths) == 15
    assert min(widths) > 0
    page.evaluate("() => { window.print = () => { document.title = 'printed' } }")
    page.get_by_role("button", name="Print").click()
    assert page.title() == "printed"


def test_the_buttons_that_it_names_are_the_apps_own(pages_url, open_page):
    english, french = (
        open_page(pages_url + "guide", locale=language).locator(".sheet p b").all_text_contents()
        for language in ("en", "fr")
    )
    assert "New survey" in english
    assert [catalogue("fr").get(name) for name in english] == french


def test_it_fits_a_phones_screen(pages_url, open_page):
    page = open_page(pages_url + "guide", locale="fr", viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
