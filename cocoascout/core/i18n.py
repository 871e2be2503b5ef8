"""English text and its French translation, from the gettext catalogues in `locale/`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Self

LANGUAGES = ("en", "fr")
LOCALE = Path(__file__).with_name("locale")
_language = ContextVar("language", default="en")


def language() -> str:
    return _language.get()


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """Translate into this language inside the block, on this thread."""
    token = _language.set(code)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def catalogue(code: str) -> dict[str, str]:
    """Every translation into a language, by its English text."""
    if code == "en":
        return {}
    from babel.messages.pofile import read_po

    translations: dict[str, str] = {}
    for path in sorted((LOCALE / code).glob("*.po")):
        with path.open("rb") as file:
            translations |= {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id and entry.string}
    return translations


class _DecimalComma(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        text = format(value, format_spec)
        return text.replace(".", ",") if isinstance(value, float) else text


def _(template: str, /, **values: object) -> str:
    """Translate now, then fill in `{name}` fields. Values are never read as templates."""
    text = catalogue(language()).get(template, template)
    formatter = _DecimalComma() if language() == "fr" else Formatter()
    return formatter.vformat(text, (), values) if values else text


class Message:
    """Text that is translated when shown, so that it can be stored in one language and read in the other."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = {k: v if isinstance(v, int | float | Message) else str(v) for k, v in values.items()}

    def __str__(self) -> str:
        return _(self.template, **self.values)

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.template, self.values) == (other.template, other.values)

    def __hash__(self) -> int:
        return hash(self.template)

    def to_json(self) -> list[Any]:
        return [self.template, {k: v.to_json() if isinstance(v, Message) else v for k, v in self.values.items()}]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        template, values = data
        return cls(template, **{k: cls.from_json(v) if isinstance(v, list) else v for k, v in values.items()})


def in_each_language(message: Message) -> dict[str, str]:
    """By the language's code."""
    texts = {}
    for code in LANGUAGES:
        with speaking(code):
            texts[code] = str(message)
    return texts
