import json
import string
from pathlib import Path

from babel.messages.extract import extract_from_dir

import cocoascout
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message, catalogue, speaking

SOURCES = [
    ("**/vendor/**", "ignore"),
    ("**.py", "python"),
    ("**.js", "javascript"),
    ("**.html", "jinja2.ext:babel_extract"),
]
KEYWORDS = dict.fromkeys(("_", "Message", "UserError"))


def fields(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


def test_every_message_is_in_french_and_none_is_left_over():
    found = extract_from_dir(Path(cocoascout.__file__).parent, SOURCES, keywords=KEYWORDS)
    used = {message: file for file, _, message, _, _ in found}
    french = catalogue("fr")
    assert [(file, message) for message, file in used.items() if message not in french] == []
    assert sorted(french.keys() - used.keys()) == []


def test_translations_keep_their_fields():
    assert [english for english, french in catalogue("fr").items() if fields(english) != fields(french)] == []


def test_a_stored_message_is_read_in_either_language_and_its_values_stay_text():
    error = UserError("{file} is not text. Save it as UTF-8.", file="{0} {{ 7*7 }}")
    stored = Message.from_json(json.loads(json.dumps(error.message.to_json())))
    assert str(stored) == "{0} {{ 7*7 }} is not text. Save it as UTF-8."
    with speaking("fr"):
        assert str(stored).startswith("{0} {{ 7*7 }} n'est pas")


def test_french_numbers_have_a_decimal_comma():
    with speaking("fr"):
        assert str(Message("{file} is over {limit} MB. Is it the right file?", file="a.csv", limit=0.5)).startswith(
            "a.csv dépasse 0,5 Mo"
        )
