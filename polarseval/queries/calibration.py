"""How true the probabilities are."""

from typing import Unpack

import numpy as np

from polarseval.counts.bins import Bins, swept_bins
from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.calibrator import Calibrator
from polarseval.engine.pipeline import run
from polarseval.engine.query import Query
from polarseval.engine.result import ResultRows, floats
from polarseval.errors import require_choice
from polarseval.inference.bands import calibration_band
from polarseval.inference.smooth import smooth_curve
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import (
    Binning,
    BinSpec,
    Column,
    CurveOptions,
    Score,
    Scores,
    Settings,
    unused,
)
from polarseval.inputs.task import Needs, describe
from polarseval.numeric.groups import distinct
from polarseval.queries.keywords import public
from polarseval.queries.recalibration import CalibrateOptions, Choice, Recalibration
from polarseval.queries.targets import BAND, TargetBase

POINTS = 100


@public
class CalibrationQueries(TargetBase[FrameT]):
    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: BinSpec = 10,
        binning: Binning = "uniform",
        top_label: bool = False,
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The reliability table: how often rows of each stated probability are positive.

        Parameters
        ----------
        bins
            How many bins of probability there are, or a list of their edges.
        binning
            "uniform" bins are of equal width, "quantile" bins of equal size, and "isotonic" ones are the isotonic
            fit's. "smooth" gives about 100 narrow bins, whose `observed` is read from one spline through all the rows.
        top_label
            With class scores, give one table: the highest score of a row against whether that class is the true one.

        Returns
        -------
        DataFrame or LazyFrame
            `score_from, score_to, count, mean_score, observed` for each bin that has rows. A bin holds its upper
            edge. `ci` adds `lower, upper` for the observed rate.

        Examples
        --------
        >>> df.eval.calibration(bins=2).select("score_to", "count", "observed").rows()
        [(0.5, 5, 0.2), (1.0, 3, 0.666...)]
        """
        require_choice("top_label", top_label, (False, True))
        settings: Settings = self._settings(options, score=score, bins=bins, binning=binning)

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            counts.require_probabilities("calibration")
            found = _points(target) if binning == "smooth" else target.bins(binning, settings.bins)
            sums = found.sums(counts.reading)
            columns = dict(zip(("score_from", "score_to"), found.edges(), strict=True))
            columns |= {"count": sums.mass * counts.sample.unit, "mean_score": sums.expected / sums.mass}
            if binning == "smooth":
                # Rounding must not take a mean past the bin's own scores, where 1 is far from 0.999...
                at = columns["mean_score"].clip(columns["score_from"], columns["score_to"])
                return ResultRows(found.runs, columns | smooth_curve(target.spline, at, found.runs, settings.ci))
            columns["observed"] = sums.observed / sums.mass
            return ResultRows(found.runs, columns | (calibration_band(found, settings.ci) if settings.ci else {}))

        names = ["score_from", "score_to", "count", "mean_score", "observed", *(BAND if settings.ci else ())]
        needs: Needs = Needs.VALUES if binning == "uniform" else Needs.SCORES
        uses: list[str] = ["binning", "bins"] if binning in ("uniform", "quantile") else ["binning"]
        if not top_label:
            return self._each_target(label, settings, names, compute, needs, uses=uses)
        task, rows = describe(self._frame, label, None, settings, needs)
        if task.multilabel or not all(model.classes for model in task.models):
            raise unused("top_label", "class scores, where a row has one class")
        if task.rules.positive is not None:
            raise unused("positive", "the table of one class, and top_label=True reads them all")
        schema = floats(*names) | {"count": task.count_dtype}
        return run(Query.per_model(task, schema, lambda counts: [compute(counts, counts.confidence)], uses=uses), rows)

    def calibrate(
        self,
        label: Column = "label",
        score: Score = "score",
        method: Choice = "auto",
        **options: Unpack[CalibrateOptions],
    ) -> Calibrator:
        """Fit a map from a model's scores to probabilities that hold. It computes at once, on a LazyFrame too.

        Use rows that the model was not trained on. If they were down-sampled, `weight` undoes that.

        Parameters
        ----------
        score
            One model's probabilities, logits or raw margins. For a score of each class, give a `{class: column}` dict,
            a Struct, or an Array or List column together with `classes`.
        method
            "logistic" is a line in the log odds, "isotonic" any rising curve, and for class scores "temperature"
            divides the logits by one number. "auto" takes that with the least held-out log loss, or none if none helps.
        logits
            True says that the scores are logits. Otherwise, a single score that leaves [0, 1] is a raw margin.
        by
            Names of columns. Each of their groups gets a map of its own, by the same method.
        cluster
            A column whose rows stay on one side when rows are held out, such as a patient's ID.
        seed
            The seed that deals the rows into quarters for holding out.

        Returns
        -------
        Calibrator
            Its `expr()` is the new probability, `summary()` says what that gains, and `save(path)` stores it.

        Examples
        --------
        >>> calibrator = df.eval.calibrate(method="logistic")
        >>> df.select(calibrator.expr().round(2)).head(3)["calibrated"].to_list()
        [0.86, 0.73, 0.61]
        """
        return Recalibration(self._frame, label, self._settings(options, score=score), method).calibrator()


def _points(target: Target) -> Bins:
    """The bins that the smooth curve is read at. They are narrowest in the tails, and as many for either class."""
    full = target.full
    few = np.broadcast_to(full.runs.spread(full.runs.lengths <= POINTS), full.size).nonzero()[0]
    ends = distinct(few, full.even_steps(np.full(full.runs.size, POINTS)))
    return swept_bins(full, full.only(ends), target.forecast)
