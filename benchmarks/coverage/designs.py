"""Study designs, drawn at random. Each simulates data sets of two equally good models, `a` and `b`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri, softmax

import polarseval

POPULATION = 300_000
CATALOG = polarseval.catalog().to_dicts()
ONE_SCORE = [row["metric"] for row in CATALOG if row["inputs"] in ("predictions", "scores", "probabilities")]
CLASSES = ["accuracy", "balanced_accuracy", "kappa", "gwet_ac1", "mcc"]
CLASSES += ["f1_macro_harmonic", "precision_macro", "f1_macro", "f1_weighted"]
CLASS_SCORES = ["auc_macro", "auc_ovo", "auc_micro", "average_precision_macro", "top_k_accuracy", "log_loss", "brier"]
SETS = ["subset_accuracy", "hamming_loss", "f1_macro", "f1_micro", "f1_samples", "recall_macro"]
SETS += ["auc_macro", "average_precision_micro"]


@dataclass
class Design:
    kind: str
    name: str
    rows: int
    draw: Callable[..., pl.DataFrame]  # so many independent rows, or (rows, cluster) rows of these clusters
    population: pl.DataFrame
    metrics: list[str]
    compared: list[str]
    options: dict = field(default_factory=dict)
    clusters: Callable[[int], np.ndarray] | None = None  # the cluster of each row of so many data sets

    def sample(self, rng, sets):
        """So many data sets, with two columns of noise to split them by, and the options to read them with."""
        size = sets * self.rows
        frame = self.draw(size, self.clusters(sets)) if self.clusters else self.draw(size)
        noise = {"few": rng.integers(0, 3, size), "many": rng.choice(8, size, p=np.arange(1, 9) / 36)}
        roles = {role: role for role in ("weight", "cluster") if role in frame}
        return frame.with_columns(set=np.arange(size) // self.rows, **noise), {"by": "set", **roles}


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def binary(rng, kind, most_rows=3000, weaker=0.0):
    """`weaker` is the share of the gap between the classes that model `b` lacks."""
    rows = int(log_uniform(rng, 60, most_rows))
    share = prevalence = log_uniform(rng, max(0.02, 10 / rows), 0.5)
    gap, shape = (
        rng.uniform(0.5, 4.5),
        rng.choice(["normal", "unequal spread", "heavy tails", "hidden positives", "tied"]),
    )
    sharpness, alike = rng.choice([1, 1, 0.6, 1.6]), rng.uniform(0, 0.8)
    spread, hidden = rng.choice([0.6, 1.6]), log_uniform(rng, 0.02, 0.3)
    sigma, within, rate = rng.uniform(0.5, 1.5), rng.uniform(0, 0.6), log_uniform(rng, 0.03, 0.5)
    if kind == "down-sampled":
        share, prevalence = rng.uniform(0.2, 0.5), log_uniform(rng, 0.005, 0.1)
    threshold = float(rng.choice([0.5, prevalence]))

    def draw(size, cluster=None, share=share):
        def noise():
            own = rng.normal(size=size)
            if cluster is None:
                return own
            return np.sqrt(1 - within) * own + np.sqrt(within) * rng.normal(size=cluster.max() + 1)[cluster]

        label, common = noise() < ndtri(share), noise()
        shows = label & (rng.random(size) > hidden * (shape == "hidden positives"))
        scale = np.sqrt(2 / rng.chisquare(4, size)) if shape == "heavy tails" else 1
        scale = scale * np.where(label & (shape == "unequal spread"), spread, 1)
        columns = {"label": label} | ({} if cluster is None else {"cluster": cluster})
        for name, apart in (("a", gap), ("b", gap * (1 - weaker))):
            margin = scale * (np.sqrt(alike) * common + np.sqrt(1 - alike) * noise()) + apart * (shows - 0.5)
            chance = expit(
                logit(prevalence) + sharpness * apart * (np.round(margin * 2) / 2 if shape == "tied" else margin)
            )
            columns[name] = chance
        return pl.DataFrame(columns)

    def reweighted(frame, share):
        return frame.with_columns(weight=np.where(frame["label"], prevalence / share, (1 - prevalence) / (1 - share)))

    def by_score(size):
        """Rows that model `a` scores low are labelled less often."""
        pool = draw(int(size / rate * 1.1) + 1000)
        chance = np.where(pool["a"].to_numpy() >= prevalence, 1, rate)
        return pool.with_columns(weight=1 / chance).filter(rng.random(pool.height) < chance).head(size)

    count, unevenness = int(log_uniform(rng, 12, max(13, rows / 4))), rng.choice([0, 1.2])

    def clusters(sets):
        sizes = rng.lognormal(0, unevenness, (sets, count))
        return np.concatenate([i * count + rng.choice(count, rows, p=x / x.sum()) for i, x in enumerate(sizes)])

    sampled, detail = {
        "weighted": (
            lambda size: draw(size).with_columns(weight=rng.lognormal(0, sigma, size)),
            f", sigma {sigma:.1f}",
        ),
        "down-sampled": (lambda size: reweighted(draw(size), share), ""),
        "sampled by score": (by_score, f", {rate:.0%} of low scores"),
        "clustered": (draw, f", {count} {'uneven ' * bool(unevenness)}clusters"),
    }.get(kind, (draw, ""))
    return Design(
        kind,
        f"{rows} rows, {prevalence:.1%} positive, gap {gap:.1f}, {shape}{detail}",
        rows,
        sampled,
        reweighted(draw(POPULATION, share=0.5), 0.5),
        ONE_SCORE,
        ["accuracy", "f1", "mcc", "auc", "average_precision", "eer", "ks", "log_loss"],
        {"threshold": threshold, "beta": 2, "costs": {"fn": 5, "fp": 1}, "fpr_range": (0, 0.2), "k": rows // 10},
        clusters if kind == "clustered" else None,
    )


def multiclass(rng, kind, most_rows=3000, weaker=0.0):
    """Up to 10 classes have scores. More have only predictions."""
    classes = int(rng.choice([3, 5, 10] if kind == "class scores" else [3, 10, 30, 100]))
    shares = 1 / np.arange(1, classes + 1) ** rng.uniform(0, 1.5 if classes < 30 else 0.5)
    shares /= shares.sum()
    rows = int(min(log_uniform(rng, 6, 100) / shares.min(), most_rows))
    gaps, errors = rng.uniform(1, 4.5) * rng.uniform(0.8, 1.2, classes), log_uniform(rng, 0.005, 0.4)
    errors = errors * rng.uniform(0.5, 1.5, classes)

    def draw(size):
        label = rng.choice(classes, size, p=shares)
        columns = {"label": label}
        for name, kept in (("a", 1), ("b", 1 - weaker)):
            if kind == "class scores":
                margins = rng.normal(size=(size, classes)) + kept * gaps * (np.eye(classes)[label] - 0.5)
                scores = softmax(kept * gaps * margins + np.log(shares), axis=1)
                columns[name] = pl.DataFrame(scores, [str(i) for i in range(classes)]).to_struct()
            else:
                columns[name] = np.where(
                    rng.random(size) < errors[label] / kept, rng.choice(classes, size, p=shares), label
                )
        return pl.DataFrame(columns).with_columns(
            pl.col("label").cast(pl.String if kind == "class scores" else pl.Int64)
        )

    return Design(
        kind,
        f"{rows} rows, {classes} classes, {rows * shares.min():.0f} rows of the rarest",
        rows,
        draw,
        draw(POPULATION * (1 if kind == "class scores" else 8)),
        CLASSES + CLASS_SCORES * (kind == "class scores"),
        ["accuracy", "f1_macro", "balanced_accuracy"] + ["auc_macro"] * (kind == "class scores"),
        {"k": 2},
    )


def multilabel(rng, kind, most_rows=2000, weaker=0.0):
    classes = int(rng.choice([3, 6, 12]))
    shares = 0.4 / np.arange(1, classes + 1) ** rng.uniform(0, 1.3)
    rows, gap = int(min(log_uniform(rng, 6, 100) / shares.min(), most_rows)), rng.uniform(1.5, 5)

    def draw(size):
        def struct(matrix):
            return pl.DataFrame(matrix, [f"c{i}" for i in range(classes)]).to_struct()

        def noise():
            return 0.6 * rng.normal(size=(size, 1)) + 0.8 * rng.normal(size=(size, classes))

        label = noise() < ndtri(shares)
        gaps = {"a": gap, "b": gap * (1 - weaker)}
        scores = {name: struct(expit(logit(shares) + x * (noise() + x * (label - 0.5)))) for name, x in gaps.items()}
        return pl.DataFrame({"label": struct(label), **scores})

    name = f"{rows} rows, {classes} labels, {rows * shares.min():.0f} rows of the rarest, gap {gap:.1f}"
    return Design(kind, name, rows, draw, draw(POPULATION), SETS, ["f1_macro", "f1_micro", "hamming_loss"])


TWO_CLASS = ["plain", "weighted", "down-sampled", "sampled by score", "clustered"]
KINDS = dict.fromkeys(TWO_CLASS, binary) | {"classes": multiclass, "class scores": multiclass, "multilabel": multilabel}
