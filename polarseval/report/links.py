"""Where a finding or the verdict leads: to the row, table or figure that shows its numbers."""

import re
from collections.abc import Iterator, Sequence

from polarseval.report.model import Finding, Picture, Section, Table, Verdict


class Links:
    """A target that is not on the page gives way to the finding's section."""

    def __init__(self, sections: Sequence[Section], verdict: Verdict | None) -> None:
        self._titles = {target: section.title for section in sections for target in _targets(section)}
        claims: list[Finding | Verdict] = [finding for section in sections for finding in section.findings]
        self._wanted = {each.target for each in (claims if verdict is None else [*claims, verdict, *verdict.cautions])}

    def find(self, claim: Finding | Verdict) -> tuple[str, str] | None:
        """The id to link to, and the title of its section."""
        places = (claim.target, claim.section if isinstance(claim, Finding) else "")
        return next(((anchor(place), self._titles[place]) for place in places if place in self._titles), None)

    def leads_to(self, target: str) -> bool:
        return target in self._wanted


def anchor(target: str) -> str:
    """An id that needs no escaping in any format. A table or figure may be named after a model."""
    return re.sub(r"[^\w-]", lambda letter: f".{ord(letter[0]):x}.", target, flags=re.ASCII)


def _targets(section: Section) -> Iterator[str]:
    yield section.name
    for block in section.blocks:
        if isinstance(block, Table | Picture):
            yield f"{block.kind}-{block.name}"
        if isinstance(block, Table):
            yield from map(block.anchor, range(len(block.rows)))
