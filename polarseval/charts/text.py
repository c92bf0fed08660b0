"""Users' values as text that is safe to draw. A line break in the result is one of ours."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from os import PathLike
from pathlib import PurePath
from urllib.parse import quote

LINE = 26
MOST_LINES = 4
LONGEST = 240
# Control characters abort the SVG export, and these others are not allowed in XML or end a line of JavaScript.
_UNDRAWABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}
# Altair's own HTML pastes labels into a script, which "</script>" would end. An invisible joiner prevents that.
DEFUSED = "<\u2060"
# What CommonMark, GitHub or pandoc would act on. An underscore within a word, or a full stop in a number, is safe.
_MARKDOWN = re.compile(r"""[\\`*\[\]<>|&~^$#{}"']|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=:]|(?<=-)-""")
_LIST_NUMBER = re.compile(r"^(\w+)([.)])(?= )")


def clean(text: str) -> str:
    """One line, with what cannot be drawn spelt as its escape."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNDRAWABLE else char for char in text)


def spell(value: object, null: str = "(missing)") -> str:
    """A value as a chart shows it."""
    text = null if value is None else str(value)
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]}…{text[-LONGEST // 2 :]}"
    text = re.sub("<(?=[/!])", DEFUSED, clean(text))
    return text if text.strip() else f'"{text}"'


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it stands."""
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", re.sub("^ ", "\xa0", clean(text))))
    # GitHub notifies whoever is named after an @, even an escaped one.
    return escaped.replace("@", "\\@\u2060")


def url(link: str | PathLike[str]) -> str:
    """A string is a URL already. A path is a file's name, in which `#`, `?` and `%` are only letters."""
    return link if isinstance(link, str) else quote(PurePath(link).as_posix(), safe="/:")


def markdown_link(address: str) -> str:
    """What goes between the parentheses of a link, so that a reader of Markdown gets the URL as it stands."""
    escaped = re.sub(r"[^\S ]", lambda space: quote(space[0]), re.sub(r"&(?=#?\w+;)", "&amp;", address))
    escaped = re.sub(r"[\\<>]", r"\\\g<0>", escaped)
    return f"<{escaped}>" if re.search("[ ()]", escaped) else escaped


def span(text: str) -> int:
    """The width of the longest line, in Latin letters."""
    return max(sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) for line in text.split("\n"))


def wrap(text: str, width: int = LINE, most: int = MOST_LINES) -> list[str]:
    """Lines of about `width` letters, or wider where `most` would not hold the text."""
    if span(text) <= width:
        return [text]
    letters = max(width * len(text) // span(text), math.ceil(len(text) / most))
    return textwrap.wrap(text, letters) or [text]


def labels(values: Iterable[object], null: str = "(missing)") -> list[str]:
    """A label for each of some distinct values."""
    return wrapped(spell(value, null) for value in values)


def wrapped(spelt: Iterable[str], width: int = LINE) -> list[str]:
    """Each text broken into lines. No two come out alike, so that no two values merge."""
    found: dict[str, None] = {}
    for each in spelt:
        label = text = "\n".join(wrap(each, width))
        copy = 1
        while label in found:
            copy += 1
            label = f"{text} ({copy})"
        found[label] = None
    return list(found)


def height(texts: Iterable[str]) -> int:
    """The most lines in any label."""
    return max((text.count("\n") + 1 for text in texts), default=1)


def heading(text: str) -> str:
    return text[:1].upper() + text[1:]
