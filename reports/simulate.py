"""Simulate the sample data: `python reports/simulate.py` writes predictions.csv beside this file.

Two churn models score 6,000 customers over a year. The truths that a report should find:
`new` ranks better than `old`, `old` over-predicts, and in the West `new` is the worse of the two.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent


def churn(rows: int = 6000, seed: int = 7) -> pl.DataFrame:
    """Customers, whether they left, and two models' probabilities that they would."""
    rng = np.random.default_rng(seed)
    region = rng.choice(["North", "South", "East", "West"], rows, p=[0.32, 0.28, 0.24, 0.16])
    churned = rng.random(rows) < 0.18

    def probability(separation: np.ndarray | float, noise: np.ndarray, bias: float = 0) -> np.ndarray:
        # The evidence is normal in both classes, so this is Bayes' rule: calibrated unless biased.
        evidence = separation * (churned - 0.5) + noise
        return (1 / (1 + np.exp(-(np.log(0.18 / 0.82) + separation * evidence + bias)))).round(4)

    shared, own = rng.normal(size=(2, rows))
    return pl.DataFrame(
        {
            "date": np.datetime64(date(2025, 1, 1)) + rng.integers(0, 365, rows),
            "region": region,
            "plan": rng.choice(["Basic", "Plus", "Premium"], rows, p=[0.5, 0.35, 0.15]),
            "tenure_months": rng.geometric(1 / 22, rows),
            "churned": churned.astype(np.int8),
            "old": probability(1.25, shared, bias=0.6),
            "new": probability(np.where(region == "West", 0.8, 1.7), 0.75 * shared + np.sqrt(1 - 0.75**2) * own),
        }
    ).sort("date", maintain_order=True)


def tickets(rows: int = 3000, seed: int = 7) -> pl.DataFrame:
    """Support tickets, their topic, and one model's probability of each topic. It mixes up billing and refunds."""
    rng = np.random.default_rng(seed)
    topics = ["account", "billing", "delivery", "refund", "technical"]
    shares = np.array([0.2, 0.3, 0.25, 0.1, 0.15])
    centres = 2.4 * np.eye(len(topics))
    centres[3] = 0.75 * centres[1] + 0.45 * centres[3]
    channel = rng.choice(["chat", "email", "phone"], rows, p=[0.45, 0.35, 0.2])
    topic = rng.choice(len(topics), rows, p=shares)
    spread = np.where(channel == "phone", 1.5, 1.0)[:, None]
    evidence = centres[topic] + spread * rng.normal(size=(rows, len(topics)))
    odds = shares * np.exp(-((evidence[:, None] - centres) ** 2).sum(axis=2) / (2 * spread**2))
    scores = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), schema=topics).to_struct("router")
    return pl.DataFrame({"channel": channel, "topic": np.array(topics)[topic], "router": scores})


if __name__ == "__main__":
    churn().write_csv(HERE / "predictions.csv")
