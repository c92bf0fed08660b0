"""How true the probabilities are."""

from typing import Unpack

from polarseval.counts.model import ModelCounts, Target
from polarseval.decisions.calibrator import Calibrator
from polarseval.engine.result import ResultRows
from polarseval.inference.bands import calibration_band
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import (
    Binning,
    Column,
    CurveOptions,
    Score,
    Scores,
    Settings,
)
from polarseval.inputs.task import Needs
from polarseval.queries.keywords import public
from polarseval.queries.recalibration import CalibrateOptions, Choice, Recalibration
from polarseval.queries.targets import BAND, TargetBase


@public
class CalibrationQueries(TargetBase[FrameT]):
    def calibration(
        self,
        label: Column = "label",
        score: Scores = "score",
        *,
        bins: int = 10,
        binning: Binning = "uniform",
        **options: Unpack[CurveOptions],
    ) -> FrameT:
        """The reliability table: how often rows of each stated probability are positive.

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
        settings: Settings = self._settings(options, score=score, bins=bins, binning=binning)

        def compute(counts: ModelCounts, target: Target) -> ResultRows:
            counts.require_probabilities("calibration")
            found = target.bins(binning, bins)
            sums = found.sums(counts.reading)
            columns = dict(zip(("score_from", "score_to"), found.edges(), strict=True))
            columns |= {
                "count": sums.mass * counts.sample.unit,
                "mean_score": sums.expected / sums.mass,
                "observed": sums.observed / sums.mass,
            }
            return ResultRows(found.runs, columns | (calibration_band(found, settings.ci) if settings.ci else {}))

        names = ["score_from", "score_to", "count", "mean_score", "observed", *(BAND if settings.ci else ())]
        needs: Needs = Needs.VALUES if binning == "uniform" else Needs.SCORES
        uses: list[str] = ["binning"] if binning == "isotonic" else ["binning", "bins"]
        return self._each_target(label, settings, names, compute, needs, uses=uses)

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
            The seed that deals the rows into halves for holding out.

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
