"""Write docs/metrics.md from the catalogue. Run it after declaring a metric."""

from pathlib import Path

import polarseval

PAGE = Path(__file__).with_name("metrics.md")
HEAD = """\
# Metric reference

<!-- Written by docs/reference.py. -->

Name any of these in `metrics=`, with an average as a suffix (`f1_macro`). `polarseval.catalog()` gives the same as a
frame. An undefined value is null.

| Average | Meaning |
|---|---|
| none | The positive class against the rest, or for metrics with no averages the whole table |
| `macro` | Mean over the classes that occur in label or prediction; for score metrics, in label. An undefined precision, recall, F-score or Jaccard index counts as 0 |
| `weighted` | The same, weighted by each class's share of the labels |
| `micro` | The metric of all (row, class) pairs pooled |
| `samples` | Multilabel: mean over rows of the metric of each row's own classes. Rows where it is undefined count as 0 for the metrics above, and are left out for the others |
| `ovo`, `ovo_weighted` | AUC only: Hand and Till's mean over pairs of classes, plain or weighted by their shares |

With class scores and no positive class, `ece` and `mce` are those of the highest score. `k` counts rows, and under weights
the rows that the weights stand for. `agreement` gives `fleiss_kappa` and `krippendorff_alpha` for several raters.
"""  # noqa: E501


def page():
    lines = [HEAD]
    for (kind,), metrics in polarseval.catalog().group_by("kind", maintain_order=True):
        lines += [
            f"## {kind.capitalize()} metrics\n",
            "| Metric | Question | Formula | Range | Better | Options, averages | Source |",
            "|---" * 7 + "|",
        ]
        for m in metrics.iter_rows(named=True):
            extras = ", ".join([f"`{name}=`" for name in m["options"]] + m["averages"])
            cells = [
                f"`{m['metric']}`",
                m["question"],
                m["formula"],
                f"{m['lowest']:g} to {m['highest']:g}",
                m["direction"] or "",
                extras,
                m["source"],
            ]
            lines.append("| " + " | ".join(cell.replace("|", "\\|").replace("*", "\\*") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
