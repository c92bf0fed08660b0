"""Charts: a result frame in, an ordinary Altair chart out.

Columns that stand before a result's own (`by` columns, `model`, `class`) become colours and panels. Every function
takes the keywords of `Look`.
"""

from polarseval.charts.change import explain_change
from polarseval.charts.curves import cost_curve, det, gains, lift, pr, roc
from polarseval.charts.decisions import decision_curve, risk_coverage, threshold_by_cost, thresholds
from polarseval.charts.estimates import compare, folds, metrics, odds_ratios, per_class, segments
from polarseval.charts.figure import Chart, Look
from polarseval.charts.histogram import score_bins, scores
from polarseval.charts.matrix import confusion
from polarseval.charts.ranks import leaderboard, rank_models
from polarseval.charts.regions import decision_regions
from polarseval.charts.reliability import calibration
from polarseval.charts.render import embed, to_png, to_spec, to_svg
from polarseval.charts.spots import weak_spots
from polarseval.charts.thinning import MAX_POINTS
from polarseval.charts.trends import learning_curve, over_time

__all__ = [
    "MAX_POINTS",
    "Chart",
    "Look",
    "calibration",
    "compare",
    "confusion",
    "cost_curve",
    "decision_curve",
    "decision_regions",
    "det",
    "embed",
    "explain_change",
    "folds",
    "gains",
    "leaderboard",
    "learning_curve",
    "lift",
    "metrics",
    "odds_ratios",
    "over_time",
    "per_class",
    "pr",
    "rank_models",
    "risk_coverage",
    "roc",
    "score_bins",
    "scores",
    "segments",
    "threshold_by_cost",
    "thresholds",
    "to_png",
    "to_spec",
    "to_svg",
    "weak_spots",
]
