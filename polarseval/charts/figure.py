"""A chart under construction: which rows take which colour and panel, its layers, and its notes."""

from collections.abc import Iterable, Sequence
from itertools import cycle, product
from typing import Any, TypeAlias, TypedDict

import altair as alt
import polars as pl

from polarseval.charts import numbers, style, text
from polarseval.charts.frames import MOST_CLASSES, require_columns, worst
from polarseval.charts.names import metric_title
from polarseval.charts.sizes import PHONE, current_size, require_length
from polarseval.charts.style import Channel
from polarseval.errors import EvalError, listing, unknown

Chart: TypeAlias = alt.LayerChart | alt.VConcatChart

MAX_PANELS = 120
MAX_SERIES = len(style.COLOURS) * len(style.DASHES)
CURVE = ("panel", "series")
# A key column that a chart makes for itself, under a name that no `by` column is likely to have.
METRIC = ":metric"
# The scales that Vega-Lite would merge with those of a chart beside or under this one.
OWN_SCALES = ("color", "shape", "strokeDash", "size", "yOffset")


class Look(TypedDict, total=False):
    """The keywords that the charts share.

    Attributes
    ----------
    title
        A title above the chart's own notes.
    models
        All the models, so that each keeps its colour in a chart that leaves some out.
    width, height
        The size of one panel, in pixels.
    """

    title: str | None
    models: Sequence[str] | None
    width: int
    height: int


class Figure:
    """Splits a result into panels and coloured series, by the key columns that stand before its `columns`.

    `rows` has the result's own columns, with `panel` and `series` for the keys: users' text is then only ever a value,
    never a field name. The first of `hues` that varies is told by colour. `merit` scores the rows of a class, so that
    the worst can be shown when there are too many.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        columns: Sequence[str],
        look: Look,
        *,
        size: tuple[int, int] = (300, 300),
        hues: Sequence[str] = ("model", "class"),
        merit: pl.Expr | None = None,
        across: int | None = None,
        null_model: str = "(missing)",
    ) -> None:
        require_columns(frame, columns)
        _require_look(look, hues)
        asked = current_size()
        # In place, since the caller reads its own `look` too.
        if asked.width:
            look["width"] = asked.width
        if asked.height:
            look["height"] = asked.height
        self.look, self.narrow, self._null_model = look, asked.narrow, null_model
        self.notes: list[str] = []
        self._layers: list[alt.Chart] = []
        self._values: list[dict[str, Any]] = []
        self.keys = frame.columns[: min(map(frame.columns.index, columns))]
        self._fields = [f"key{i}" for i in range(len(self.keys))]
        rows = self._renamed(frame, frame.columns[len(self.keys) :])
        if merit is not None and "class" in self.keys:
            field = self._fields[self.keys.index("class")]
            rows = self.keep_worst(rows, field, merit.over(self._fields), "worst of {:,} classes")
        self._table = self._assign(rows.select("key", *self._fields).unique(maintain_order=True), hues)
        self.rows = self._placed(rows)
        count = max(len(self.panels), 1)
        self.across = across or (count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 5)
        shrink = {1: 1, 2: 0.8, 3: 0.66}.get(self.across, 0.44)
        self.width = look.get("width", round(size[0] * shrink))
        self.height = look.get("height", round(size[1] * shrink))
        if self.narrow:
            self.width = min(self.width, PHONE)
            self.across = min(self.across, PHONE // self.width)

    @property
    def panels(self) -> list[str]:
        return self._table["panel"].unique(maintain_order=True).to_list()

    def place(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """These columns of another result, in the panels and series that its keys match."""
        require_columns(frame, columns)
        return self._placed(self._renamed(frame, columns))

    def name_series(
        self, names: Sequence[str], title: str | None = None, colours: Sequence[str] = style.COLOURS
    ) -> None:
        """Give each series its colour, dashes and shape. Once the colours run out, the dashes change."""
        if len(names) > MAX_SERIES:
            raise EvalError(f"A chart cannot tell {len(names):,} colours apart; the limit is {MAX_SERIES}. Draw fewer.")
        self._legend_title = title
        self.series: dict[str, Channel] = {
            name: {"color": colour, "strokeDash": dashes, "shape": shape}
            for name, (dashes, colour), shape in zip(names, product(style.DASHES, colours), cycle(style.SHAPES))
        }

    def annotate(self, frame: pl.DataFrame | None, column: str, title: str) -> None:
        """Print a figure of each curve in its legend entry or panel title, if it has one to itself."""
        if frame is None or (values := self.place(frame, [column]).drop_nulls(column)).is_empty():
            return
        said = [f"{title} {numbers.number(value)}" for value in values[column]]
        key = "panel" if self._faceted else "series"
        if not any(values[key]):
            self.notes.append(f"{said[0]}.")
        elif self._table[key].is_unique().all():
            form = "{}\n{}" if self._faceted else "{} ({})"
            names = {name: form.format(name, words) for name, words in zip(values[key], said, strict=True)}
            self.rows = self.rows.with_columns(pl.col(key).replace(names))
            self._table = self._table.with_columns(pl.col(key).replace(names))
            self.series = {names.get(name, name): each for name, each in self.series.items()}

    def add_reference(self, name: str, dashes: int = 1) -> pl.Expr:
        """A grey series for the legend, such as a trivial model's. Gives its `series` column."""
        while name in self.series:
            name += " (reference)"
        self.series[name] = {"color": style.GREY, "strokeDash": style.DASHES[dashes], "shape": "circle"}
        return pl.lit(name).alias("series")

    def hue(self, *channels: str, legend: bool = True) -> dict[str, Channel]:
        """The colour of each series, and any further channels that repeat it."""
        names = list(self.series)
        guide = style.legend(names, self._legend_title, self.width * self.across) if legend and any(names) else None
        if guide and "strokeDash" in channels:
            guide |= {"symbolType": "stroke", "symbolStrokeWidth": 2.5, "symbolSize": 260}
        ranges = {channel: [each[channel] for each in self.series.values()] for channel in ("color", *channels)}
        return {
            channel: style.nominal("series", scale={"domain": names, "range": values}, legend=guide)
            for channel, values in ranges.items()
            if values
        }

    def draw(self, rows: pl.DataFrame, mark: Channel, **channels: Any) -> None:
        """Add a layer. Only the fields that it uses are embedded, as strict JSON."""
        if "tooltip" in channels and self._faceted and "panel" in rows:
            channels["tooltip"] = [style.nominal("panel", title="Panel"), *channels["tooltip"]]
        specs = [*channels.values(), *channels.get("tooltip", ())]
        fields = dict.fromkeys(["panel"] * self._faceted + [spec["field"] for spec in specs if "field" in spec])
        floats = pl.selectors.float()
        drawn = rows.select(*fields).with_columns(pl.when(floats.is_finite()).then(floats).name.keep())
        layer = len(self._layers)
        self._values += [{"layer": layer, **row} for row in drawn.iter_rows(named=True)]
        # Vega-Lite pastes titles into the code of its ARIA labels, so the chart has one description in their place.
        definition: Any = {"aria": False, **mark}
        # Assigned, since `encode` checks each channel against the schema, which takes longer than drawing.
        encoding = alt.FacetedEncoding()
        for name, channel in channels.items():
            encoding[name] = channel
        steps: Any = [{"filter": f"datum.layer === {layer}"}]
        self._layers.append(alt.Chart(mark=definition, transform=steps, encoding=encoding))

    def everywhere(self, **columns: Sequence[float]) -> pl.DataFrame:
        """The same rows in every panel."""
        rows = pl.DataFrame(columns, strict=False)
        return pl.DataFrame({"panel": self.panels or [""]}).join(rows, how="cross", maintain_order="left_right")

    def keep_worst(self, rows: pl.DataFrame, key: str, merit: pl.Expr, note: str) -> pl.DataFrame:
        """Where `key` has too many values to draw, the rows of those with the lowest merit.

        The `note` then says which were kept, and takes the number of all the values in its braces.
        """
        if (count := rows[key].n_unique()) <= MOST_CLASSES:
            return rows
        self.notes.append(f"The {MOST_CLASSES} {note.format(count)}.")
        kept = worst(rows.select(key, merit=merit.cast(pl.Float64)), key)
        return rows.join(kept, on=key, how="semi", maintain_order="left")

    def note_empty(self, drawn: pl.DataFrame, reason: str) -> None:
        """Say why, if no rows at all are drawn."""
        if drawn.is_empty():
            self.notes.append(f"Nothing to draw: {reason if self.rows.height else 'there are no rows'}.")

    def note_undefined(self, drawn: pl.DataFrame, reason: str) -> None:
        """Say which series have nothing among the rows drawn."""
        self.note_empty(drawn, reason)
        absent = self._table.join(drawn, on=CURVE, how="anti", maintain_order="left").select(CURVE)
        if drawn.height and absent.height:
            names = [", ".join(filter(None, row)).replace("\n", " ") for row in absent.head(3).rows()]
            more = f" and {absent.height - 3:,} more" * (absent.height > 3)
            self.notes.append(f"Not drawn for {'; '.join(names)}{more}: {reason}.")

    def finish(self, description: str, free: Sequence[str] = ()) -> Chart:
        """The chart. The `free` channels have a scale of their own in each panel."""
        # Only a parent can declare scales independent. So wrap the chart in one, or it would share its colours with
        # any chart that the user puts beside it.
        chart: Any
        if self._faceted:
            chart = alt.VConcatChart()
            chart.vconcat = [self._in_panels(free)]
        else:
            chart = alt.LayerChart(width=self.width, height=self.height)
            chart.layer = [self._layered()]
        chart.resolve = {"scale": dict.fromkeys(OWN_SCALES, "independent")}
        # Set last and as a plain dict: Altair would copy and validate every row, and refuse a frame of over 5,000.
        chart.description = " ".join([text.spell(description) + ".", *self.notes])
        chart.title = self._title()
        chart.data = {"values": self._values}
        result: Chart = chart
        return result

    def _in_panels(self, free: Sequence[str]) -> alt.FacetChart:
        # Sorted by position, since a list of names would be pasted into code.
        place = {name: i for i, name in enumerate(self.panels)}
        self._values = [row | {"place": place[row["panel"]]} for row in self._values]
        facet: Any = style.nominal("panel", header=style.HEADER, sort={"field": "place", "op": "min"})
        # An axis that all panels share would also stand under the gaps of the last row.
        ragged = {"x": "independent"} if len(place) % self.across else {}
        resolve = {"scale": dict.fromkeys(free, "independent"), "axis": ragged}
        chart = alt.FacetChart(facet=facet, spec=alt.LayerChart(), columns=self.across, spacing=16, resolve=resolve)
        chart.spec = self._layered(width=self.width, height=self.height)
        return chart

    def _layered(self, **size: Any) -> alt.LayerChart:
        # Parts are assigned, here and above, since each of Altair's constructors would copy them several times.
        chart = alt.LayerChart(**size)
        chart.layer = list(self._layers)
        return chart

    @property
    def _faceted(self) -> bool:
        return bool((self._table["panel"] != "").any())

    def _title(self) -> Any:
        letters = max(int(self.width * min(self.across, len(self.panels)) / 5.2), 52)
        notes = text.wrap(" ".join(self.notes), letters, most=20) if self.notes else []
        layout: Any = {"anchor": "start", "offset": 8, "limit": 0}
        if title := self.look.get("title"):
            lines = text.wrap(text.spell(title), letters * 4 // 5)
            return alt.Title(lines, subtitle=notes or alt.Undefined, fontSize=13, subtitleFontSize=11, **layout)
        italic = {"fontSize": 11, "fontWeight": "normal", "fontStyle": "italic"}
        return alt.Title(notes, **italic | layout) if notes else alt.Undefined

    def _renamed(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        keys = [frame[key].alias(field) for key, field in zip(self.keys, self._fields, strict=True) if key in frame]
        # The constant key gives a frame with no others something to join on.
        return pl.DataFrame([*keys, *(frame[name] for name in columns)]).with_columns(key=pl.repeat(0, pl.len()))

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        shared = [name for name in ("key", *self._fields) if name in rows]
        joined = rows.join(self._table, on=shared, nulls_equal=True, maintain_order="left_right")
        return joined.drop("key", *self._fields)

    def _assign(self, table: pl.DataFrame, hues: Sequence[str]) -> pl.DataFrame:
        """The panel and series of each combination of keys."""
        fields = dict(zip(self.keys, self._fields, strict=True))
        counts = {key: table[fields[key]].n_unique() for key in hues if key in fields}
        usable = [key for key, count in counts.items() if key == "model" or count <= len(style.COLOURS)]
        hue = next((key for key in usable if counts[key] > 1), usable[0] if usable else None)
        field = fields.pop(hue) if hue else "key"
        series = self._name_hue(hue, table[field].unique(maintain_order=True).to_list())
        panels = table.select("key", *fields.values()).unique(maintain_order=True)
        require_panels(panels.height, fields)
        titles = [", ".join(map(_spelt, fields, row[1:])) for row in panels.rows()]
        names = text.wrapped(titles, width=22 if len(titles) > 9 else 32) if fields else titles
        table = table.with_columns(series=pl.Series([series[value] for value in table[field]], dtype=pl.String))
        panels = panels.with_columns(panel=pl.Series(names, dtype=pl.String))
        return table.join(panels, on=["key", *fields.values()], nulls_equal=True, maintain_order="left")

    def _name_hue(self, hue: str | None, values: list[Any]) -> dict[Any, str]:
        if hue is None:
            self.name_series([""])
            return {0: ""}
        listed = self.look.get("models") or () if hue == "model" else ()
        every = [value for value in dict.fromkeys([*listed, *values]) if value is not None]
        names = dict(zip(every, text.labels(map(metric_title, every) if hue == METRIC else every), strict=True))
        self.name_series(list(names.values()), "Class" if hue == "class" else None)
        self.series = {name: self.series[name] for value, name in names.items() if value in values}
        return names | ({None: pl.select(self.add_reference(self._null_model, 0)).item()} if None in values else {})


def require_panels(count: int, keys: Iterable[str]) -> None:
    if count > MAX_PANELS:
        raise EvalError(
            f"{listing(key.removeprefix(':') for key in keys)} would make {count:,} panels; the limit is {MAX_PANELS}. "
            "Filter or bin the rows, or use plot.segments for many groups."
        )


def _require_look(look: Look, hues: Sequence[str]) -> None:
    if look.get("models") and "model" not in hues:
        raise EvalError("models= has no use here, since this chart does not colour by model. Leave it out.")
    for name, value in look.items():
        if name not in Look.__optional_keys__:
            raise unknown("option", name, sorted(Look.__optional_keys__))
        if name in ("width", "height"):
            require_length(name, value)


def _spelt(key: str, value: object) -> str:
    if key == METRIC:
        return metric_title(str(value))
    return text.spell(value) if key == "model" else f"{text.spell(key)} = {text.spell(value)}"
