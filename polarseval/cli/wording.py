"""The library's messages name Python keywords. These are the same in the words of the command line."""

import re

from polarseval.inputs.classes import AVERAGES

_PHRASES = {
    AVERAGES: ", or ask for an average such as --metric f1_macro",
    " with .str.strip_chars().str.to_lowercase()": " in the file",
    " with .replace()": " in the file",
    ", or rename it with .alias()": "",
    "Rename it with .alias()": "Rename it in the file",
    ", or cast the column to an Enum": "",
    "Cast it to Float64": "Store it as numbers",
    "Cast one of them": "Spell the classes alike",
    "Parse it with .str.to_date()": "Store it as dates",
    "from polarseval.catalog()": "from `polarseval catalog`",
    "score= as a {class: column} dict": "--class-score CLASS=COLUMN for each class",
    '{"fn": ..., "fp": ...}': "--cost fn=NUMBER --cost fp=NUMBER",
    '{"fn": 4, "fp": 1} or {(label, prediction): cost}': "--cost fn=4 or --cost LABEL:PREDICTION=4",
    "(0, 0.1)": "0 0.1",
    "(0.9, 1)": "0.9 1",
}
_RENAMED = {"classes": "class", "costs": "cost", "metrics": "metric", "segments": "segment"}
_KEYWORDS = (
    "beta|binning|bins|by|ci|ci_method|classes|cluster|costs|count|fpr_range|group|k|label|metrics?|missing|positive|"
    "prediction|resamples|score|seed|segments|threshold|time|title|tpr_range|weight|weighting"
)
# Quoted text is the user's own, and is passed over.
_PARTS = re.compile(
    rf"""(?P<quoted>(?<!\w)'(?:[^'\\]|\\.)*')
    |(?<![\w-])(?P<keyword>{_KEYWORDS})=(?:"(?P<word>\w+)"|(?P<value>(?=[\w'(\[{{-])))?
    |(?<=asked\ for\ as\ )(?P<role>{_KEYWORDS})\b""",
    re.VERBOSE,
)


def in_options(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _PARTS.sub(_reworded, message)


def _reworded(part: re.Match[str]) -> str:
    if part["quoted"]:
        return part[0]
    name = part["keyword"] or part["role"]
    option = "--" + _RENAMED.get(name, name).replace("_", "-")
    return f"{option} {part['word']}" if part["word"] else option if part["value"] is None else f"{option} "
