"""Rebuild the sample reports: `python reports/build.py`. With Playwright and Chromium, also the README's picture."""

import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from simulate import tickets

import polarseval

HERE = Path(__file__).parent
HIDDEN = "section:not(#verdict, #findings, #ranking), #ranking figure:nth-of-type(n + 3)"


def photograph(page: Path, picture: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1100, "height": 800}, device_scale_factor=1.5)
        tab.goto(page.resolve().as_uri())
        # The verdict, the findings and two charts, with the sections between them folded away.
        tab.add_style_tag(content=f"{HIDDEN} {{ display: none }} body {{ padding-block: 2rem }}")
        tab.screenshot(path=picture, full_page=True)


def main() -> None:
    churn = polarseval.Eval(pl.read_csv(HERE / "predictions.csv", try_parse_dates=True)).report(
        "churned",
        score=["old", "new"],
        segments=["region", "plan", "tenure_months"],
        time="date",
        costs={"fn": 4, "fp": 1},
        title="Customer churn (simulated data)",
    )
    churn.save(HERE / "churn.html")
    churn.save(HERE / "churn.md")
    churn.save(HERE / "churn-interactive.html", interactive=True)
    polarseval.Eval(tickets()).report(
        "topic", score="router", segments="channel", title="Ticket routing (simulated data)"
    ).save(HERE / "tickets.html")
    runpy.run_path(str(HERE / "experiment.py"), run_name="__main__")
    if find_spec("playwright") and shutil.which("chromium"):
        photograph(HERE / "churn.html", HERE / "report.png")


if __name__ == "__main__":
    main()
