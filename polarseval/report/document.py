"""The Report: computed once, and written in any format."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias
from urllib.parse import quote

import polars as pl

from polarseval import charts
from polarseval.caching import cached_property
from polarseval.charts.render import Drawing
from polarseval.charts.text import url
from polarseval.errors import EvalError, require_choice
from polarseval.progress import track
from polarseval.report.evidence import foremost
from polarseval.report.files import write_all
from polarseval.report.model import Finding, Picture, Section, Table
from polarseval.report.plain import plain_finding, plain_rows, plain_section
from polarseval.report.render import render

Location: TypeAlias = str | PathLike[str]
Images: TypeAlias = Literal["svg", "png"] | None

FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown", ".json": "json"}
PULL_REQUEST = 65_536  # the most characters in a comment on GitHub


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What `df.eval.report` found. It holds results and charts, but no rows. A notebook shows it inline.

    >>> report = df.eval.report(score="score")
    >>> report.tables["scorecard"].select("metric", "value").row(0)
    ('auc', 0.866...)
    """

    title: str
    subtitle: str
    sections: Sequence[Section]

    @property
    def findings(self) -> list[Finding]:
        """Up to eight sentences, the weightiest first. Each section has all of its own.

        >>> df.eval.report(score="score").findings[0].section
        'scorecard'
        """
        return foremost(finding for section in self.sections for finding in section.findings)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The unrounded numbers behind each table, by name.

        >>> df.eval.report(score="score").tables["scorecard"]["metric"][0]
        'auc'
        """
        return {x.name: x.frame for section in self.sections for x in section.blocks if isinstance(x, Table)}

    @property
    def charts(self) -> dict[str, Drawing]:
        """The Altair chart of each figure, by name.

        >>> df.eval.report(score="score").charts["roc"].description
        'ROC curve. AUC 0.867. Dot: threshold 0.5.'
        """
        return {figure.name: figure.chart for figure in self._figures}

    @property
    def _figures(self) -> list[Picture]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Picture)]

    def with_section(self, section: Section, without: Collection[str] = ()) -> "Report":
        """A copy with one more section before the last, and without the present findings of some kinds."""
        kept = [replace(x, findings=[f for f in x.findings if f.kind not in without]) for x in self.sections]
        return replace(self, sections=[*kept[:-1], section, *kept[-1:]])

    def to_html(self, *, interactive: bool = False, templates: Location | None = None) -> str:
        """One self-contained page. `interactive` adds tooltips, legend toggles and the threshold slider.

        `templates` is a folder whose files take the place of the built-in templates.

        >>> df.eval.report().to_html()[:15]
        '<!doctype html>'
        """
        return render("report.html.j2", templates, report=self, drawings=self._drawings, interactive=interactive)

    def to_markdown(
        self, *, images: Images = None, folder: Location | None = None, templates: Location | None = None
    ) -> str:
        """A summary that fits a pull request or, with `images`, the whole report, linking to those that `save` writes.

        >>> df.eval.report(title="Churn").to_markdown().splitlines()[0]
        '## Churn'
        """
        require_choice("images", images, ("svg", "png", None))
        if images is None:
            if folder is not None:
                raise EvalError('folder= has no use in a summary, which has no images. Add images="svg" or "png".')
            return self._summary(templates)
        start = url("report_files" if folder is None else folder).removesuffix("/")
        links = {x.name: f"{start}/{quote(_file_name(x.name, images))}" for x in self._figures}
        return render("report.md.j2", templates, report=self, links=links)

    def to_dict(self) -> dict[str, Any]:
        """The findings, sections and whole tables as strict JSON values.

        >>> df.eval.report().to_dict()["tables"]["classes"][0]
        {'class': 0, 'count': 5, 'share': 0.625}
        """
        return {
            "title": self.title,
            "subtitle": self.subtitle,
            "findings": [plain_finding(finding) for finding in self.findings],
            "sections": [plain_section(section) for section in self.sections],
            "tables": {name: plain_rows(frame) for name, frame in self.tables.items()},
        }

    def save(
        self, path: Location, *, interactive: bool = False, images: Images = "svg", templates: Location | None = None
    ) -> Path:
        """Write `.html`, `.md` or `.json`, all or nothing, making the folders on the way.

        Markdown's images go in `<name>_files` beside it, and `images=None` writes the summary for a pull request.

        >>> df.eval.report().save(getfixture("tmp_path") / "report.json").name
        'report.json'
        """
        path = Path(path).expanduser()
        form, files = format_of(path), {}
        require_choice("images", images, ("svg", "png", None))
        if interactive and form != "html":
            raise EvalError(f"Only HTML can be interactive, not {path.name!r}. End the name in .html.")
        if images != "svg" and form != "markdown":
            raise EvalError(f"Only Markdown takes images={images!r}, not {path.name!r}. End the name in .md.")
        if templates is not None and form == "json":
            raise EvalError("JSON is written without templates. Leave out templates=.")
        if form == "html":
            text = self.to_html(interactive=interactive, templates=templates)
        elif form == "json":
            text = json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        elif images is None:
            text = self.to_markdown(templates=templates)
        else:
            folder = Path(f"{path.stem}_files")
            text = self.to_markdown(images=images, folder=folder, templates=templates)
            for name, chart in track(self.charts.items(), "Drawing the charts"):
                image = charts.to_png(chart) if images == "png" else charts.to_svg(chart, inline=False).encode()
                files[path.parent / folder / _file_name(name, images)] = image
        write_all(files | {path: text.encode(errors="replace")})
        return path

    @cached_property
    def _drawings(self) -> dict[str, str]:
        return {x.name: charts.to_svg(x.chart, name=x.name) for x in track(self._figures, "Drawing the charts")}

    def _summary(self, templates: Location | None) -> str:
        """As many of the sections as fit in a pull request."""
        every = [section for section in self.sections if section.name != "method"]
        for shown in range(len(every), -1, -1):
            text = render("summary.md.j2", templates, report=self, sections=every[:shown], omitted=every[shown:])
            if len(text) <= PULL_REQUEST:
                break
        return text[:PULL_REQUEST]

    def _repr_html_(self) -> str:
        return render("notebook.html.j2", None, report=self, page=self.to_html())

    def __repr__(self) -> str:
        return render("report.txt.j2", None, report=self).rstrip()


def _file_name(figure: str, extension: str) -> str:
    """A figure may be named after a model, whose slashes must not become folders."""
    return f"{quote(figure, safe=' ')}.{extension}"


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise EvalError(f"The name {path.name!r} does not say which format to write. End it in .html, .md or .json.")
    return FORMATS[path.suffix.lower()]
