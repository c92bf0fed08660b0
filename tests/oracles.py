"""Each metric worked out another way: by scikit-learn, statsmodels, SciPy or brute force.

An oracle takes arrays and the weights. A metric with no entry here fails `test_every_metric_has_an_oracle`.
"""

import numpy as np
import statsmodels.api as sm
from scipy import interpolate, optimize, special, stats
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from polarseval.metrics.request import requests

OPTIONS = {"beta": 2.0, "k": 3, "fpr_range": (0.05, 0.4)}


def options_for(names, given=OPTIONS):
    """Those of the options that any of these metrics takes."""
    taken = {option for each in requests(names) for option in each.metric.options}
    return {name: value for name, value in given.items() if name in taken}


def scikit(function, **options):
    return lambda y, x, w: function(y, x, sample_weight=w, **options)


def rate(event, given):
    return lambda y, d, w: np.average(event(y, d)[given(y, d)], weights=w[given(y, d)])


def everyone(y, d):
    return np.ones(len(y), bool)


recall = scikit(sk.recall_score)
specificity = scikit(sk.recall_score, pos_label=0)


def likelihood_ratios(y, d, w):
    return sk.class_likelihood_ratios(y, d, sample_weight=w)


def harmonic_f1(y, d, w):
    return stats.hmean(sk.precision_recall_fscore_support(y, d, sample_weight=w, average="macro", zero_division=0)[:2])


def gwet_ac1(y, d, w):
    shares = np.array([np.average((y == c) / 2 + (d == c) / 2, weights=w) for c in {*y, *d}])
    chance = (1 - shares @ shares) / (len(shares) - 1)
    return (np.average(y == d, weights=w) - chance) / (1 - chance)


def roc(y, s, w):
    return sk.roc_curve(y, s, sample_weight=w, drop_intermediate=False)[:2]


def equal_error_rate(y, s, w):
    fpr, tpr = roc(y, s, w)
    along = np.arange(len(fpr))
    crossing = optimize.brentq(lambda t: np.interp(t, along, fpr + tpr) - 1, 0, along[-1], xtol=1e-13)
    return np.interp(crossing, along, fpr)


def partial_auc(y, s, w):
    """scikit-learn's standardised area up to each end of the range, unstandardised."""
    low, high = (
        (2 * sk.roc_auc_score(y, s, sample_weight=w, max_fpr=x) - 1) * (x - x**2 / 2) + x**2 / 2
        for x in OPTIONS["fpr_range"]
    )
    return high - low


def standardized_partial_auc(y, s, w):
    low, high = OPTIONS["fpr_range"]
    random = (high + low) / 2 * (high - low)
    return 0.5 + 0.5 * (partial_auc(y, s, w) - random) / (high - low - random)


def found_in_top(y, s, w, gain=lambda places: np.minimum(places, OPTIONS["k"])):
    """Walk down the blocks of equal score, each taking its share of the gain of the places that it fills."""
    filled, found = 0, 0
    for score in np.unique(s)[::-1]:
        size = w[s == score].sum()
        found += (gain(filled + size) - gain(filled)) * np.average(y[s == score], weights=w[s == score])
        filled += size
    return found


def ndcg(y, s, w):
    if (w == 1).all():
        return sk.ndcg_score([y], [s], k=OPTIONS["k"])

    def gain(places):
        return sum(np.clip(places - rank, 0, 1) / np.log2(rank + 2) for rank in range(OPTIONS["k"]))

    return found_in_top(y, s, w, gain) / found_in_top(y, y, w, gain)


def bin_gaps(y, p, w):
    bins = np.searchsorted(np.arange(1, 10) / 10, p)
    return np.array(
        [(abs(np.average((y - p)[bins == b], weights=w[bins == b])), w[bins == b].sum()) for b in set(bins)]
    ).T


def logistic(y, x, w, offset=None):
    return sm.GLM(y, x, sm.families.Binomial(), offset=offset, var_weights=w).fit(tol=1e-13).params[-1]


def smooth_curve(y, p, w):
    """A function of the probability: statsmodels' regression on SciPy's natural splines, with Platt's outcomes."""
    x, sizes = special.logit(p), np.array([w[y == 0].sum(), w[y == 1].sum()])
    shares = np.array([0.05, 0.35, 0.65, 0.95]) - 1e-12
    knots = -np.quantile(-x, shares, weights=w / sizes[y], method="inverted_cdf")[::-1]
    splines = interpolate.CubicSpline(knots, np.eye(4), bc_type="natural")

    def terms(x):
        within = x.clip(knots[0], knots[-1])
        return splines(within) + splines(within, 1) * (x - within)[:, None]

    half = min(w[y == 0].mean(), w[y == 1].mean()) / 2
    outcome = (y * sizes[y] + half) / (sizes[y] + 2 * half)
    fit = sm.GLM(outcome, terms(x), sm.families.Binomial(), var_weights=w).fit(tol=1e-13)
    return lambda p: fit.get_prediction(terms(special.logit(p)))


def brier(y, p, w):
    return sk.brier_score_loss(y, p, sample_weight=w)


def recalibrated(y, p, w):
    return brier(y, IsotonicRegression().fit_transform(p, y, sample_weight=w), w)


def uncertainty(y, p, w):
    return brier(y, np.full(len(y), np.average(y, weights=w)), w)


# Of labels and predictions that are 0 or 1.
ONE_CLASS = {
    "precision": scikit(sk.precision_score),
    "recall": recall,
    "specificity": specificity,
    "npv": scikit(sk.precision_score, pos_label=0),
    "fpr": rate(lambda y, d: d, lambda y, d: y == 0),
    "fnr": rate(lambda y, d: 1 - d, lambda y, d: y == 1),
    "f1": scikit(sk.f1_score),
    "fbeta": scikit(sk.fbeta_score, beta=OPTIONS["beta"]),
    "jaccard": scikit(sk.jaccard_score),
    "youden": scikit(sk.balanced_accuracy_score, adjusted=True),
    "g_mean": lambda *a: stats.gmean([recall(*a), specificity(*a)]),
    "lr_positive": lambda *a: likelihood_ratios(*a)[0],
    "lr_negative": lambda *a: likelihood_ratios(*a)[1],
    "diagnostic_odds_ratio": lambda *a: np.divide(*likelihood_ratios(*a)),
    "prevalence": rate(lambda y, d: y, everyone),
    "selection_rate": rate(lambda y, d: d, everyone),
}
# Of labels and predictions with any number of classes.
MATRIX = {
    "accuracy": scikit(sk.accuracy_score),
    "error_rate": scikit(sk.zero_one_loss),
    "balanced_accuracy": scikit(sk.balanced_accuracy_score),
    "f1_macro_harmonic": harmonic_f1,
    "kappa": scikit(sk.cohen_kappa_score),
    "gwet_ac1": gwet_ac1,
    "mcc": scikit(sk.matthews_corrcoef),
    "cost": scikit(sk.zero_one_loss),
    "unknown_rate": lambda y, d, w: np.average(~np.isin(d, y), weights=w),
}
# Of labels that are 0 or 1, and one score.
SCORE = {
    "auc": scikit(sk.roc_auc_score),
    "gini": lambda y, s, w: np.average(np.sign(s[y == 1, None] - s[y == 0]), weights=np.outer(w[y == 1], w[y == 0])),
    "ks": lambda *a: np.abs(np.subtract(*roc(*a))).max(),
    "eer": equal_error_rate,
    "average_precision": scikit(sk.average_precision_score),
    "partial_auc": partial_auc,
    "partial_auc_standardized": standardized_partial_auc,
    "precision_at_k": lambda *a: found_in_top(*a) / OPTIONS["k"],
    "recall_at_k": lambda y, s, w: found_in_top(y, s, w) / (y @ w),
    "ndcg": ndcg,
    "log_loss": scikit(sk.log_loss),
    "brier": brier,
    "quadratic_loss": scikit(sk.brier_score_loss, scale_by_half=False),
    "ece": lambda *a: np.average(bin_gaps(*a)[0], weights=bin_gaps(*a)[1]),
    "mce": lambda *a: bin_gaps(*a)[0].max(),
    "ici": lambda y, p, w: np.average(np.abs(smooth_curve(y, p, w)(p).predicted - p), weights=w),
    "calibration_slope": lambda y, p, w: logistic(y, sm.add_constant(special.logit(p)), w),
    "calibration_intercept": lambda y, p, w: logistic(y, np.ones(len(y)), w, special.logit(p)),
    "observed_expected": lambda y, p, w: (y @ w) / (p @ w),
    "miscalibration": lambda *a: brier(*a) - recalibrated(*a),
    "discrimination": lambda *a: uncertainty(*a) - recalibrated(*a),
    "uncertainty": uncertainty,
}
# Of labels and a matrix of class scores.
CLASS_SCORES = {
    "top_k_accuracy": scikit(sk.top_k_accuracy_score, k=OPTIONS["k"]),
    "log_loss": scikit(sk.log_loss),
    "brier": brier,
    "quadratic_loss": brier,
}
# Of two indicator matrices.
SETS = {"subset_accuracy": scikit(sk.accuracy_score), "hamming_loss": scikit(sk.hamming_loss)}
