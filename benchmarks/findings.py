"""How often a report of simulated predictions warns of nothing real, and how often it picks one of two equal models.

python -m benchmarks.findings [--reports 100] [--seed 0]
"""

from argparse import ArgumentParser
from collections import Counter

import numpy as np
import polars as pl
from scipy.special import expit, softmax

import polarseval

KEYS = {"segments": ["region", "age"], "time": "day", "group": "sex"}
# Whether a model beats guessing is a question about its worth, not a search for faults.
UNSEARCHED = ("chance", "majority")


def sound_models(rng):
    """Two calibrated models that are equally good, on rows whose other columns are noise."""
    rows, share, apart = int(10 ** rng.uniform(2.7, 4.2)), rng.uniform(0.03, 0.5), rng.uniform(0.8, 2.5)
    label = rng.random(rows) < share
    shared, *own = rng.normal(size=(3, rows))
    evidence = (apart * (label - 0.5) + 0.7 * shared + np.sqrt(0.51) * noise for noise in own)
    a, b = (expit(np.log(share / (1 - share)) + apart * each) for each in evidence)
    keys = {"region": rng.integers(0, rng.integers(2, 12), rows).astype(str), "age": rng.integers(18, 80, rows)}
    keys |= {"sex": rng.choice(["f", "m"], rows), "day": np.datetime64("2026-01-05") + rng.integers(0, 182, rows)}
    return pl.DataFrame({"label": label, "a": a, "b": b, **keys})


def plain(rng):
    return sound_models(rng), {"score": ["a", "b"]}


def costs(rng):
    return sound_models(rng), {"score": ["a", "b"], "costs": {"fn": int(rng.integers(1, 30)), "fp": 1}}


def limits(rng):
    choices = [{"at_least": {"recall": 0.8}}, {"at_most": {"selection_rate": 0.1}}]
    return sound_models(rng), {"score": ["a", "b"], **choices[rng.integers(2)]}


def predictions(rng):
    return sound_models(rng).with_columns(pl.col("a", "b") > 0.3), {"prediction": ["a", "b"], "metric": "f1"}


def weights(rng):
    frame, every = sound_models(rng), int(rng.integers(2, 10))
    frame = frame.filter(pl.col("label") | pl.Series(rng.random(frame.height) < 1 / every))
    weight = pl.when("label").then(1).otherwise(every) * rng.lognormal(0, 0.5, frame.height)
    return frame.with_columns(w=weight), {"score": ["a", "b"], "weight": "w"}


def clusters(rng):
    """Each person has several rows with one label, nearly the same scores, and visits on different days."""
    people = sound_models(rng).head(3000).with_row_index("person")
    frame = people[np.repeat(np.arange(people.height), rng.geometric(0.3, people.height))]
    frame = frame.with_columns((pl.col("a", "b") * rng.uniform(0.99, 1, frame.height)).name.keep())
    frame = frame.with_columns(pl.col("day") + pl.duration(days=pl.Series(rng.integers(0, 14, frame.height))))
    return frame, {"score": ["a", "b"], "cluster": "person"}


def classes(rng):
    frame, size, apart = sound_models(rng), int(rng.integers(3, 7)), rng.uniform(1, 2.5)
    label = rng.integers(0, size, frame.height)
    a, b = softmax(apart * (apart * np.eye(size)[label] + rng.normal(size=(2, frame.height, size))), axis=2)
    return frame.with_columns(label=label, a=a, b=b), {"score": ["a", "b"], "classes": range(size)}


DESIGNS = {design.__name__: design for design in (plain, costs, limits, predictions, weights, clusters, classes)}


def main():
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--reports", type=int, default=100, help="of each design")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    options = parser.parse_args()
    print("| Design | Reports | With a warning | Calls one better | Kinds of warning |\n|---|--:|--:|--:|---|")
    for name in options.designs:
        warned, better, kinds = 0, 0, Counter()
        for i in range(options.reports):
            frame, arguments = DESIGNS[name](np.random.default_rng([options.seed, list(DESIGNS).index(name), i]))
            report = polarseval.Eval(frame).report(**arguments, **KEYS)
            found = {x.kind for section in report.sections for x in section.findings if x.tone == "warning"}
            kinds.update(found := found - {*UNSEARCHED})
            warned, better = warned + bool(found), better + (report.verdict.status == "better")
        said = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
        print(f"| {name} | {options.reports} | {warned} | {better} | {said} |", flush=True)


if __name__ == "__main__":
    main()
