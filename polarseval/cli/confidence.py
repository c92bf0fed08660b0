"""`--confidence`: the probability of the predicted class, turned into that of the positive class."""

import polars as pl

from polarseval.errors import EvalError, listing

SUFFIX = " as a score"  # of the new column's name


def as_score(rows: pl.LazyFrame, label: str, prediction: str, confidence: str, positive: str) -> pl.Expr:
    """The score of the positive class. With two classes, the other one has what is left of 1."""
    true, chosen, sure = (pl.nth([*rows.collect_schema()].index(name)) for name in (label, prediction, confidence))
    true, chosen, sure = _spelled(true), _spelled(chosen), sure.cast(pl.Float64).fill_nan(None)
    flagged = chosen == _spelled(pl.lit(positive))
    seen = rows.group_by(true=true, chosen=chosen).agg(least=sure.min(), most=sure.max()).collect()
    if len(classes := pl.concat([seen["true"], seen["chosen"]]).unique().drop_nulls().sort()) > 2:
        raise EvalError(f"--confidence needs two classes, not {listing(classes)}. Give each its own --class-score.")
    if (seen["least"] < 0).any() or (seen["most"] > 1).any():
        raise EvalError(f"The --confidence column {confidence!r} is not within 0 and 1. Write 0.9 or 90%, not 90.")
    if (seen.group_by("chosen").agg(pl.max("most"))["most"] < 0.5).any():
        raise EvalError(f"Column {confidence!r} is under 0.5 whenever one class is predicted. Pass it as --score.")
    return pl.when(flagged).then(sure).when(~flagged).then(1 - sure).alias(prediction + SUFFIX)


def _spelled(classes: pl.Expr) -> pl.Expr:
    """As text in which true, 1 and 1.0 are one class, as they are to the library."""
    text = classes.cast(pl.String).str.replace(r"^(-?\d+)\.0$", "$1")
    return text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
