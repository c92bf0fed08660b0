"""Users' values as text that is safe to draw. A line break in the result is one of ours."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable

from polarseval.errors import EvalError
from polarseval.metrics.request import request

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
_NAMES = {
    "auc": "AUC",
    "brier": "Brier score",
    "cost": "cost per row",
    "f1_macro_harmonic": "harmonic macro F1",
    "fbeta": "F-beta",
    "fnr": "false negative rate",
    "fpr": "false positive rate",
    "observed_expected": "observed / expected",
    "partial_auc": "partial AUC",
    "hamming_loss": "Hamming loss",
    "gini": "Gini",
    "gwet_ac1": "Gwet's AC1",
    "g_mean": "G-mean",
    "partial_auc_standardized": "standardised partial AUC",
    "lr_positive": "positive likelihood ratio",
    "lr_negative": "negative likelihood ratio",
    "youden": "Youden's J",
    **{name: name.upper() for name in ("ece", "eer", "f1", "ks", "mcc", "mce", "ndcg", "npv")},
}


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


def metric_name(name: str) -> str:
    """A metric, or any other quantity, as it reads within a sentence: `auc_macro` as "macro AUC"."""
    try:
        metric, average = request(name)
    except EvalError:
        return spell(name).replace("_", " ")
    plain = _NAMES.get(metric.name, metric.name.replace("_", " "))
    return f"{average.replace('ovo', 'one-vs-one').replace('_', ' ')} {plain}" if average else plain


def metric_title(name: str) -> str:
    return heading(metric_name(name))
