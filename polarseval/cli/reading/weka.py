"""The predictions that Weka prints, as plain text or CSV, rewritten as an ordinary table."""

import re

from polarseval.cli.reading.read_options import ReadOptions
from polarseval.errors import EvalError

_HEADER = re.compile(r"(?m)^ *inst#([ ,\t]) *actual[ ,\t]+predicted[ ,\t]+error[ ,\t]+(\w+).*")
# In plain text the error column is blank for a right answer, so spaces do not separate the cells.
_PLAIN_ROW = re.compile(r"(?m)^ *(\d+) +(\d+:.*?) +(\d+:.*?|\?) +(\+?) *([\d.,*E-]+|\?)(?: +\(.*)? *$")


def as_csv(text: str, options: ReadOptions) -> str:
    """Any other text comes back as it is."""
    if not (found := _HEADER.search(text, 0, 1 << 20)):
        return text
    header, mark, last, rows = found[0], found[1], found[2], text[found.end() :]
    if last == "prediction" and options.roles.get(last, "confidence") != "confidence":
        remedy = "Pass --label actual --prediction predicted, and for two classes --confidence prediction."
        raise EvalError(f"Weka's column 'prediction' is the confidence in the predicted class. {remedy}")
    if mark == " " and (first := _PLAIN_ROW.search(rows)):
        header, mark = f"inst#,actual,predicted,error,{last}" + "," * first[5].count(","), ","
        rows = _PLAIN_ROW.sub(r'\1,"\2","\3",\4,\5', rows)
    # A distribution has a cell for each class, and a name for the first only.
    names = [f"{last}_{i - 3}" if name in ("distribution", "") else name for i, name in enumerate(header.split(mark))]
    # A star marks the highest probability, and 1:? a row with no label.
    rows = re.sub(rf'(?<={mark})(?:\*(?=\d)|"?(?:\d+:)?\?"?(?={mark}))', "", rows)
    return text[: found.start()] + mark.join(names) + rows
