"""How true the probabilities are."""

from typing import Unpack

from polarseval.counts.model import ModelCounts, Target
from polarseval.engine.result import ResultRows
from polarseval.inference.bands import calibration_band
from polarseval.inputs.columns import FrameT
from polarseval.inputs.options import (
    Binning,
    Column,
    CurveOptions,
    Scores,
    Settings,
)
from polarseval.inputs.task import Needs
from polarseval.queries.keywords import public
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
