"""The sections of a report. Each is a function of the context that yields its blocks and findings, or nothing."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from polarseval.errors import EvalError
from polarseval.progress import track
from polarseval.report.context import ReportContext
from polarseval.report.model import Block, Finding, Section, Text
from polarseval.report.sections.calibration import calibration
from polarseval.report.sections.data import data
from polarseval.report.sections.decision import decision
from polarseval.report.sections.errors import errors
from polarseval.report.sections.fairness import fairness
from polarseval.report.sections.ranking import ranking
from polarseval.report.sections.scorecard import scorecard
from polarseval.report.sections.segments import segments
from polarseval.report.sections.time import time
from polarseval.report.words import sentence

Maker = Callable[[ReportContext], Iterable[Block | Finding]]

MAKERS: tuple[Maker, ...] = (data, scorecard, errors, ranking, decision, calibration, segments, fairness, time)


def make_sections(context: ReportContext) -> list[Section]:
    # numpy works on one core, so two sections at a time. More would multiply the memory.
    pool = ThreadPoolExecutor(2)
    try:
        # The longest starts first, so that it does not run on alone at the end.
        order = sorted(MAKERS, key=lambda maker: maker is not segments)
        started = {maker: pool.submit(_section, context, maker) for maker in order}
        made = track((started[maker].result() for maker in MAKERS), "Computing the report", len(MAKERS))
        return [section for section in made if section.blocks]
    finally:
        pool.shutdown(cancel_futures=True)


def _section(context: ReportContext, maker: Maker) -> Section:
    parts: list[Block | Finding] = []
    try:
        with np.errstate(all="ignore"):
            parts.extend(maker(context))
    except EvalError as refusal:
        # The scorecard uses every argument, so a refusal there is the caller's to see. Elsewhere it is a limit.
        if maker is scorecard:
            raise
        parts.append(Text(f"Not computed: {refusal}"))
    section = Section.of(maker.__name__, parts)
    findings = [replace(each, claim=sentence(each.claim)) for each in section.findings]
    return replace(section, findings=findings)
