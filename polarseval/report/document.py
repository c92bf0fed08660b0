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
from polarseval.files import write_all
from polarseval.progress import track
from polarseval.report.evidence import foremost
from polarseval.report.model import Finding, Picture, Section, Table, Verdict
from polarseval.report.plain import plain_finding, plain_rows, plain_section, plain_verdict
from polarseval.report.render import render

Location: TypeAlias = str | PathLike[str]
Images: TypeAlias = Literal["svg", "png"] | None

FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown", ".json": "json"}
PULL_REQUEST = 65_536  # the most characters in a comment on GitHub


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What `df.eval.report` found. It holds results and charts, but no rows. A notebook shows it inline.

    Attributes
    ----------
    title, subtitle
        The headings of the page.
    sections
        The parts of the page, in order, each with its own findings.
    verdict
        The one answer. It has a `model`, its `threshold` if one decides, a `status` and its `text`.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
    >>> report = df.eval.report(title="Churn")
    >>> report.title, report.sections[-1].name
    ('Churn', 'method')
    """

    title: str
    subtitle: str
    sections: Sequence[Section]
    verdict: Verdict

    @property
    def findings(self) -> list[Finding]:
        """Up to eight sentences, the weightiest first. Each section has all of its own.

        Returns
        -------
        list of Finding
            Each has a `kind`, a `tone`, the `model` and `metric` that it is about, and its `text`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.report().findings[0].section
        'scorecard'
        """
        return foremost((finding for section in self.sections for finding in section.findings), self.verdict.model)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The unrounded numbers behind each table.

        Returns
        -------
        dict
            A DataFrame for each table's name.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.report().tables["scorecard"].select("metric", "value").row(0)
        ('auc', 0.75)
        """
        return {x.name: x.frame for section in self.sections for x in section.blocks if isinstance(x, Table)}

    @property
    def charts(self) -> dict[str, Drawing]:
        """The chart of each figure, to restyle or to use elsewhere.

        Returns
        -------
        dict
            An Altair chart for each figure's name.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.report().charts["roc"].description
        'ROC curve. AUC 0.750. Dot: threshold 0.5.'
        """
        return {figure.name: figure.chart for figure in self._figures}

    @property
    def _figures(self) -> list[Picture]:
        blocks = [self.verdict.picture, *(x for section in self.sections for x in section.blocks)]
        return [block for block in blocks if isinstance(block, Picture)]

    def with_section(self, section: Section, without: Collection[str] = ()) -> "Report":
        """Make a copy with one more section, which stands before the last.

        Parameters
        ----------
        section
            The section to add.
        without
            The kinds of finding to leave out of the present sections.

        Returns
        -------
        Report

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> from polarseval.report.model import Section, Text
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> notes = Section("notes", "Notes", [Text("Scored in March.")])
        >>> df.eval.report().with_section(notes).sections[-2].title
        'Notes'
        """
        kept = [replace(x, findings=[f for f in x.findings if f.kind not in without]) for x in self.sections]
        return replace(self, sections=[*kept[:-1], section, *kept[-1:]])

    def to_html(self, *, interactive: bool = False, templates: Location | None = None) -> str:
        """Give the report as one page that needs no network.

        Parameters
        ----------
        interactive
            Add tooltips, legend toggles and the threshold slider.
        templates
            A folder whose files take the place of the built-in templates.

        Returns
        -------
        str

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.report().to_html()[:15]
        '<!doctype html>'
        """
        return render("report.html.j2", templates, report=self, drawings=self._drawings, interactive=interactive)

    def to_markdown(
        self, *, images: Images = None, folder: Location | None = None, templates: Location | None = None
    ) -> str:
        """Give the report as Markdown.

        Parameters
        ----------
        images
            `None` gives a summary that fits a pull request. "svg" or "png" gives the whole report, with links to the
            images that `save` writes.
        folder
            Where the links point: a URL as a string, or a `Path`. The default is "report_files".
        templates
            A folder whose files take the place of the built-in templates.

        Returns
        -------
        str

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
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
        """Give the findings, sections and whole tables as strict JSON values.

        Returns
        -------
        dict
            The keys are `title`, `subtitle`, `verdict`, `findings`, `sections` and `tables`.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> df.eval.report().to_dict()["tables"]["classes"][0]
        {'class': 0, 'count': 2, 'share': 0.5}
        """
        return {
            "title": self.title,
            "subtitle": self.subtitle,
            "verdict": plain_verdict(self.verdict),
            "findings": [plain_finding(finding) for finding in self.findings],
            "sections": [plain_section(section) for section in self.sections],
            "tables": {name: plain_rows(frame) for name, frame in self.tables.items()},
        }

    def save(
        self, path: Location, *, interactive: bool = False, images: Images = "svg", templates: Location | None = None
    ) -> Path:
        """Write the report, all or nothing, making the folders on the way.

        Parameters
        ----------
        path
            The file. Its extension chooses the format: `.html`, `.md` or `.json`.
        interactive
            For HTML, add tooltips, legend toggles and the threshold slider.
        images
            For Markdown, "svg" or "png": the images go in `<name>_files` beside it. `None` writes the summary for a
            pull request.
        templates
            A folder whose files take the place of the built-in templates.

        Returns
        -------
        Path
            The file that was written.

        Examples
        --------
        >>> import polars as pl
        >>> import polarseval
        >>> from tempfile import TemporaryDirectory
        >>> df = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.2]})
        >>> with TemporaryDirectory() as folder:
        ...     df.eval.report().save(f"{folder}/report.html").name
        'report.html'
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
