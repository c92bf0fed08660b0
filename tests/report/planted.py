"""Simulated predictions with known truths."""

import re
from datetime import date

import numpy as np
import polars as pl


def probabilities(rng, label, apart, prevalence=0.3, bias=0.0, sharpness=1.0):
    """Calibrated unless biased or sharpened. The AUC is Phi(apart / sqrt(2))."""
    evidence = apart * (label - 0.5) + rng.normal(size=len(label))
    return 1 / (1 + np.exp(-(np.log(prevalence / (1 - prevalence)) + sharpness * apart * evidence + bias)))


def simulate(seed=0, rows=4000, prevalence=0.3, **models):
    """Each model is a dict of the keywords of `probabilities`. `apart` may be an expression of the other columns."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "label": (rng.random(rows) < prevalence).astype(int),
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "age": rng.integers(18, 90, rows),
            "sex": rng.choice(["f", "m"], rows),
            "day": np.datetime64(date(2025, 1, 1)) + rng.integers(0, 365, rows),
        }
    )
    for name, model in models.items():
        apart = frame.with_columns(apart=model["apart"])["apart"].to_numpy()
        scores = probabilities(rng, frame["label"].to_numpy(), **model | {"apart": apart}, prevalence=prevalence)
        frame = frame.with_columns(pl.Series(name, scores))
    return frame


def two_models(seed=0, rows=1500):
    return simulate(seed, rows, old={"apart": 1.0}, new={"apart": 1.6})


def class_scores(seed=0, rows=900, classes=("cat", "dog", "fox"), multilabel=False):
    """Two models' Struct scores `old` and `new`, and their predictions."""
    rng, size = np.random.default_rng(seed), len(classes)
    truth = rng.random((rows, size)) < 0.3 if multilabel else np.eye(size, dtype=bool)[rng.integers(0, size, rows)]

    def struct(values):
        return pl.DataFrame(values, schema=list(classes), orient="row").to_struct()

    def spelt(values):
        return struct(values > 0.5) if multilabel else np.array(classes)[values.argmax(axis=1)]

    columns = {"label": spelt(truth), "region": rng.choice(["North", "South"], rows), "age": rng.integers(0, 9, rows)}
    for name, apart in (("old", 1.0), ("new", 2.0)):
        odds = np.exp(apart * (apart * (truth - 0.5) + rng.normal(size=truth.shape)))
        scores = odds / (odds + 7 / 3) if multilabel else odds / odds.sum(axis=1, keepdims=True)
        columns |= {name: struct(scores), f"{name}_class": spelt(scores)}
    return pl.DataFrame(columns)


EVERYTHING = {"segments": ["region", "age"], "time": "day", "group": "sex"}
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    'a "quoted" it\'s',
    "pipe|p.hat[1]",
    "line\nbreak\\",
    "bell\x0b\x00",
    "zażółć 你好",
    "*bold* `code` [link](x) ![i](y) <b>&amp; {{ 7 * 7 }} $x$",
    "long " + "x" * 195,
]


def hostile_report(text):
    """The text names the label, the positive class, a model, a segment column and its value, and the title."""
    label, model, column = (f"{text}{i}" for i in range(3))
    frame = simulate(rows=2000, old={"apart": 1.2}, new={"apart": pl.when(region="West").then(0.1).otherwise(2.5)})
    frame = frame.with_columns(
        pl.col("label").replace_strict({1: text, 0: "no"}), pl.col("region").replace({"West": text})
    ).rename({"label": label, "new": model, "region": column})
    return frame.eval.report(label, score=["old", model], positive=text, segments=column, group=column, title=text)


def told(report):
    """Every finding, and not only the first eight."""
    return [finding for section in report.sections for finding in section.findings]


def unsupported(report):
    """The numbers in the verdict and the findings that their link's target does not show."""
    shown = {}
    for table in (block for section in report.sections for block in section.blocks if block.kind == "table"):
        frame = f"{table.title} {' '.join(table.header)} {table.note}"
        rows = [" ".join(f"{cell.text} {cell.detail}" for cell in row) for row in table.rows]
        shown |= {table.anchor(i): f"{frame} {row}" for i, row in enumerate(rows)}
        shown[f"table-{table.name}"] = " ".join([frame, *rows])

    def numbers(text):
        return set(re.findall(r"(?<![\w.])[-+]?\d[\d,.e-]*(?<=\d)%?", re.sub(r"[\d.]+% CI", "", text)))

    claims = [(each, each.remedy.partition("\n")[0]) for each in told(report)] + [(report.verdict, "")]
    missing = {x.claim: numbers(f"{x.claim} {x.evidence} {more}") - numbers(shown[x.target]) for x, more in claims}
    return {claim: found for claim, found in missing.items() if found}


def texts(report):
    return [block.text for section in report.sections for block in section.blocks if block.kind == "text"]
