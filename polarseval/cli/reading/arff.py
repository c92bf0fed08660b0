"""Weka's data format, as specified at https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/."""

import re

import polars as pl

from polarseval.cli.reading.read_options import ReadOptions
from polarseval.cli.reading.text_table import TextTable
from polarseval.errors import EvalError

WEIGHT = "instance_weight"  # the name under which the rows' own weights are offered as a column
# A quoted value, a comment, a brace or a bare value. Commas and white space only separate them.
_TOKEN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+"""
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t"} | {"\\" + each: each for each in "\\'\"%"}
# The letters of Java's SimpleDateFormat, as polars spells them.
_DATE_CODES = {"yy": "%y", "MMM": "%B", "MMMM": "%B", "y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%A", "H": "%H"}
_DATE_CODES |= {"h": "%I", "m": "%M", "s": "%S", "SSS": "%3f", "a": "%p", "X": "%#z", "Z": "%#z"}


def read(text: str, options: ReadOptions) -> TextTable:
    split = pl.col("line").str.extract_all(_TOKEN).list.filter(~pl.element().str.starts_with("%"))
    tokens = pl.col("line").list
    lines = pl.DataFrame({"line": text.split("\n")}).select(split).with_row_index("row", 1).filter(tokens.len() > 0)
    if (end := lines["line"].list.first().str.to_lowercase().index_of("@data")) is None:
        raise EvalError("The ARFF file has no @data line. If it is cut off, export it again.")
    attributes = _attributes(lines["line"][1:end].list.eval(_unquoted(pl.element())).to_list())

    # A row may end in its weight: {5}. A sparse row stands in braces too, but holds pairs: {0 a, 3 b}.
    weight = pl.when(tokens.get(-3, null_on_oob=True) == "{").then(tokens.get(-2, null_on_oob=True))
    rows = lines[end + 1 :].with_columns(tokens.head(tokens.len() - 3 * weight.is_not_null()), weight=weight)
    sparse, places = tokens.first() == "{", tokens.gather_every(2, offset=1).list
    known = places.eval(pl.element().is_in([*map(str, range(len(attributes))), "}"])).list.all()
    paired = known & (places.last() == "}")
    whole = pl.when(sparse).then(paired).otherwise(tokens.len() == len(attributes))
    _refuse(rows, ~whole, f"does not hold {len(attributes)} values. Write ? for a gap, and quote values with spaces")
    if WEIGHT not in options.roles:
        unequal = pl.col("weight").cast(pl.Float64, strict=False) != 1
        _refuse(rows, unequal, f"has a weight. Pass --weight {WEIGHT}, or --count {WEIGHT} for repeats")

    def column(at: int, name: str, kind: str, *details: str) -> pl.Expr:
        pair = places.eval(pl.element().index_of(str(at))).list.first()
        stated = tokens.get(pl.when(sparse).then(2 * pair + 2).otherwise(at), null_on_oob=True)
        # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
        zero = details[0] if kind == "{" else "0" if kind.lower() in ("numeric", "real", "integer") else None
        value = pl.when(stated.is_null()).then(pl.lit(zero)).when(stated != "?").then(_unquoted(stated))
        if kind == "{":
            _refuse(rows, ~value.is_in(details), f"has a value that the attribute {name!r} does not list. Correct it")
        if kind.lower() != "date" or not details:
            return value.str.strip_chars()
        form = re.sub(
            r"'(.+?)'|(\w)\2*", lambda m: m[1] or _DATE_CODES.get(m[0]) or _DATE_CODES.get(m[2], "?"), details[0]
        )
        dates = value.str.to_datetime(form, strict=False).cast(pl.String).str.strip_suffix(" 00:00:00.000000")
        _refuse(
            rows, dates.is_null() & (value != ""), f"has a date that cannot be read as {details[0]!r}. Use ISO 8601"
        )
        return dates

    positions = options.positions([*(each[0] for each in attributes), WEIGHT]).items()
    weights = pl.col("weight").fill_null("1")
    columns = ((column(at, *attributes[at]) if at < len(attributes) else weights).alias(name) for name, at in positions)
    return TextTable(rows.select(columns), rows["row"])


def _attributes(lines: list[list[str]]) -> list[list[str]]:
    """The name, type and details of each. Those within a relational attribute share its one cell, and are left out."""
    found, depth = [], 0
    for keyword, *words in lines:
        if keyword.lower() == "@attribute" and len(words) > 1:
            found += [] if depth else [words]
            depth += words[1].lower() == "relational"
        elif (depth := depth - 1) < 0 or keyword.lower() != "@end":
            raise EvalError(f"A line of the ARFF header starts with {keyword!r}. Write it as @attribute NAME TYPE.")
    return found


def _unquoted(token: pl.Expr) -> pl.Expr:
    return token.str.extract(r"""^['"](.*)['"]$""").str.replace_many(_ESCAPES).fill_null(token)


def _refuse(rows: pl.DataFrame, faulty: pl.Expr, fault: str) -> None:
    if len(numbers := rows.filter(faulty)["row"]):
        raise EvalError(f"Row {numbers[0]:,} {fault}.")
