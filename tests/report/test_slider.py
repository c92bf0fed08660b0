"""The stops of the threshold slider."""

import numpy as np
import polars as pl
import pytest

from tests.report.planted import simulate


def track_of(frame, **options):
    report = frame.eval.report(score="score", **options)
    track = next(x for section in report.sections for x in section.blocks if x.kind == "slider").tracks[0]
    readings = {name: np.array([x.replace(",", "") for x in track["readings"][name]], int) for name in ("tp", "fp")}
    return track, readings["tp"] + readings["fp"]


def test_with_rare_positives_steps_are_small_near_the_recommended_threshold():
    track, alerts = track_of(simulate(1, 40_000, 0.005, score={"apart": 2.4}), costs={"fn": 10, "fp": 1})
    assert (np.diff(alerts) < 0).all()
    near = alerts[track["start"] - 10 : track["start"] + 10]
    assert (near[:-1] / near[1:]).max() < 1.06
    assert alerts[0] == 40_000
    assert alerts[-1] <= 1


@pytest.mark.parametrize("scores", [range(1, 11), [-3, 5, 1000], 1 + np.arange(8) / 1e9, np.float32([0.1, 0.3, 0.7])])
def test_few_scores_are_a_stop_each_and_flag_what_they_say(scores):
    score = np.tile(scores, 20)
    frame = pl.DataFrame({"label": (np.arange(len(score)) % 7 < 2) | (score == score.max()), "score": score})
    track, alerts = track_of(frame)
    assert alerts[alerts > 0].tolist() == list(range(len(score), 0, -20))
    assert [(score >= float(text)).sum() for text in track["readings"]["threshold"]] == alerts.tolist()
