"""The calibrator that users hold: a fitted map, the columns that it reads, and what it gained."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl

from polarseval.decisions import calibrator_file
from polarseval.decisions.calibrator_file import Reads
from polarseval.decisions.maps import Map, Method
from polarseval.errors import EvalError, listing
from polarseval.files import write_all
from polarseval.inputs.columns import literal_column, one_column
from polarseval.inputs.options import Score


class Calibrator:
    """Turns one model's scores into probabilities that hold. `df.eval.calibrate` makes one.

    Attributes
    ----------
    method
        "logistic", "isotonic" or "temperature", or "none" where `method="auto"` found that none of them helps.

    Examples
    --------
    >>> import polars as pl, polarseval
    >>> df = pl.DataFrame({"label": [0, 0, 1, 0, 1, 1], "score": [0.1, 0.3, 0.4, 0.6, 0.7, 0.9]})
    >>> df.eval.calibrate(method="logistic")
    Calibrator(method='logistic', scale='probability', intercept=..., slope=1.505)
    """

    def __init__(self, fitted: Map, reads: Reads, summary: pl.DataFrame | Callable[[], pl.DataFrame]) -> None:
        self._map, self._reads, self._summary = fitted, reads, summary

    @property
    def method(self) -> Method:
        return self._map.method

    def expr(self, score: Score | None = None) -> pl.Expr:
        """The new probability as a native polars expression, with no Python step.

        Parameters
        ----------
        score
            The scores to calibrate, on the scale of those that were fitted. By default the same columns.

        Returns
        -------
        Expr
            A Float64 named "calibrated", or for class scores a Struct with a field for each class. It is null where
            a score is null or NaN, and in a `by` group that was not fitted. Except for the isotonic method, it is
            also null where a probability lies outside [0, 1].

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> df = pl.DataFrame({"label": [0, 0, 1, 0, 1, 1], "score": [0.1, 0.3, 0.4, 0.6, 0.7, 0.9]})
        >>> calibrator = df.eval.calibrate(method="isotonic")
        >>> pl.DataFrame({"score": [0.2, 0.5, None]}).select(calibrator.expr().round(2))["calibrated"].to_list()
        [0.17, 0.5, None]
        """
        score = self._reads.score if score is None else score
        if score is None:
            raise EvalError("This calibrator was fitted on an expression, which a file does not keep. Pass score=.")
        by = [literal_column(name) for name in self._reads.by]
        if classes := self._reads.classes:
            return self._map.of_classes(self._class_scores(score, classes), by).arr.to_struct(classes).alias(NAME)
        if isinstance(score, Mapping):
            raise EvalError("This calibrator was fitted on one score, not on class scores. Pass one column as score=.")
        return self._map.of_score(one_column(score, "score"), by).alias(NAME)

    def summary(self) -> pl.DataFrame:
        """How true the probabilities are before and after, on rows that did not fit the calibrator.

        The rows are dealt into quarters, and each is calibrated by a fit of the other three. With a named method that
        is done at the first call, and the calibrator keeps its rows until then.

        Returns
        -------
        DataFrame
            `metric, before, after` for `log_loss`, `brier` and `ece`, and with one score `observed_expected`. `before`
            is null for raw margins, and `after` where some three quarters have no fit.

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> df = pl.DataFrame({"label": [0, 1, 0, 1], "score": [0.5, 0.5, 0.9, 0.9], "rows": [900, 100, 500, 500]})
        >>> df.eval.calibrate(count="rows").summary().with_columns(pl.col("before", "after").round(1)).row(0)
        ('log_loss', 0.9, 0.5)
        """
        if callable(judge := self._summary):
            self._summary = judge = judge()
        return judge.clone()

    def parameters(self) -> pl.DataFrame:
        """The fitted numbers.

        Returns
        -------
        DataFrame
            `intercept, slope`; or `temperature`; or `score, probability` for each knot of an isotonic fit. With `by`,
            a Struct `group` comes first and holds those columns as text.

        Examples
        --------
        >>> import polars as pl, polarseval
        >>> df = pl.DataFrame({"label": [0, 0, 1, 0, 1, 1], "score": [0.1, 0.3, 0.4, 0.6, 0.7, 0.9]})
        >>> df.eval.calibrate(method="isotonic").parameters().rows()[2:4]
        [(0.4, 0.5), (0.6, 0.5)]
        """
        table = self._map.parameters
        if not self._reads.by:
            return table.drop("group")
        keys = pl.DataFrame(self._map.groups, dict.fromkeys(self._reads.by, pl.String), orient="row")
        return table.with_columns(keys.to_struct("group").gather(table["group"]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the calibrator and its summary as JSON. The file is replaced whole or not at all.

        Parameters
        ----------
        path
            The file. Missing folders are made.
        """
        write_all({Path(path).expanduser(): calibrator_file.encode(self._map, self._reads, self.summary())})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a calibrator that `save` wrote. A damaged, foreign or newer file is refused.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        Calibrator
            It gives exactly the probabilities that the saved one gave.
        """
        return cls(*calibrator_file.read(Path(path).expanduser()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the summary in place of the rows."""
        return Calibrator, (self._map, self._reads, self.summary())

    def __repr__(self) -> str:
        table, facts = self.parameters(), [f"method={self.method!r}", f"scale={self._map.scale!r}"]
        if self._reads.by:
            facts.append(f"by={self._reads.by!r}")
        elif self.method == "isotonic":
            facts.append(f"knots={table.height}")
        else:
            facts += [f"{column.name}={column[0]:.4g}" for column in table]
        return f"Calibrator({', '.join(facts)})"

    def _class_scores(self, score: Score, classes: list[str]) -> pl.Expr:
        """An Array of the scores in class order."""
        if isinstance(score, Mapping):
            named = {str(name): column for name, column in score.items()}
            if named.keys() != set(classes):
                raise EvalError(f"This calibrator needs scores for {listing(classes)}, not for {listing(named)}.")
            columns = [one_column(named[name], "score") for name in classes]
        elif self._reads.by_position:
            return one_column(score, "score").cast(pl.List(pl.Float64)).list.to_array(len(classes))
        else:
            # Renamed, because polars reads names such as "*" as patterns.
            fields = one_column(score, "score").name.prefix_fields(":").struct
            columns = [fields[f":{name}"] for name in classes]
        return pl.concat_arr(column.cast(pl.Float64) for column in columns)


NAME = "calibrated"
