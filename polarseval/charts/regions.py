"""The decision regions of a model over two features."""

import struct
import zlib
from typing import Unpack

import numpy as np
import polars as pl

from polarseval.charts import style, text
from polarseval.charts.figure import Chart, Figure, Look
from polarseval.charts.frames import finite, require_columns
from polarseval.charts.render import png_uri
from polarseval.errors import EvalError
from polarseval.numeric.traced import Array

MOST_POINTS = 2000


def decision_regions(
    grid: pl.DataFrame, points: pl.DataFrame | None = None, *, x: str = "x", y: str = "y", **look: Unpack[Look]
) -> Chart:
    """Draw the class that a model predicts at each place, the boundary between classes, and the rows.

    Parameters
    ----------
    grid
        The columns `x, y, prediction`, for every crossing of evenly spaced values. With a column `probability`, that of
        the predicted class, regions fade where the model is unsure.
    points
        The rows to draw, as `x, y, label`.
    x, y
        The titles of the axes.
    **look
        `title`, `width` and `height`, as in `Look`.

    Returns
    -------
    Chart
        An Altair chart.

    Examples
    --------
    >>> import polars as pl
    >>> import polarseval
    >>> grid = pl.DataFrame({"x": [0, 1, 0, 1], "y": [0, 0, 1, 1], "prediction": ["a", "b", "b", "b"]})
    >>> chart = polarseval.charts.decision_regions(grid, x="age", y="income")
    >>> chart.description
    'Decision regions.'
    """
    require_columns(grid, ["x", "y", "prediction"])
    figure = Figure(pl.DataFrame({"x": [0]}), ["x"], look, size=(320, 320), hues=())
    grid = grid.sort("y", "x")
    xs, ys = (grid[name].unique().sort().cast(pl.Float64).to_numpy() for name in "xy")
    if min(len(xs), len(ys)) < 2 or len(xs) * len(ys) != grid.height:
        raise EvalError("The grid must have one row for each crossing of two or more values of x and of y.")
    if points is None:
        points = grid.select("x", "y", label="prediction").clear()
    require_columns(points, ["x", "y", "label"])
    classes = pl.concat([points["label"].cast(grid["prediction"].dtype), grid["prediction"]]).unique().sort()
    names = text.labels(classes)
    figure.name_series(names, "Class")
    codes = grid["prediction"].replace_strict(classes, range(len(classes))).to_numpy().reshape(len(ys), len(xs))

    strength = np.full(codes.shape, 0.25)
    if "probability" in grid and grid["probability"].is_not_null().any():
        chance = 1 / max(len(classes), 2)
        sure = grid["probability"].fill_nan(None).fill_null(chance).to_numpy().reshape(codes.shape)
        strength = 0.02 + 0.3 * np.clip((sure - chance) / (1 - chance), 0, 1)
    palette = np.array([list(bytes.fromhex(each["color"][1:])) for each in figure.series.values()])
    pixels = np.dstack([palette[codes], strength * 255]).astype(np.uint8)[::-1]

    # Each value of the grid is the middle of its cell.
    (left, right), (bottom, top) = ((float(1.5 * v[0] - v[1] / 2), float(1.5 * v[-1] - v[-2] / 2)) for v in (xs, ys))
    across = style.number("x", text.spell(x), (left, right), grid=False)
    up = style.number("y", text.spell(y), (bottom, top), grid=False)
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    # One picture, since tens of thousands of rectangles are slow to draw and show their seams.
    picture = pl.DataFrame({"x": left, "x2": right, "y": bottom, "y2": top, "url": png_uri(_png(pixels))})
    figure.draw(picture, {"type": "image", "aspect": False}, x=across, y=up, url=style.nominal("url"), **ends)
    line = {"type": "line", "color": "black", "strokeWidth": 1.1, "strokeCap": "round", "order": False}
    figure.draw(_boundary(codes, xs, ys), line | {"invalid": "break-paths-filter-domains"}, x=across, y=up)

    points = finite(points, "x", "y")
    if points.height > MOST_POINTS:
        figure.notes.append(f"A random {MOST_POINTS:,} of {points.height:,} rows.")
        points = points.sample(MOST_POINTS, seed=0)
    series = pl.col("label").cast(classes.dtype).replace_strict(classes, names, return_dtype=pl.String)
    dot = {"type": "point", "filled": True, "size": 28 if points.height < 500 else 12, "opacity": 0.9, "clip": True}
    figure.draw(points.with_columns(series=series), dot, x=across, y=up, **figure.hue("shape"))
    return figure.finish("Decision regions")


def _boundary(codes: Array, xs: Array, ys: Array) -> pl.DataFrame:
    """Marching squares: strokes between the midpoints of the sides where the class changes, parted by NaN."""
    corners = [codes[:-1, :-1], codes[:-1, 1:], codes[1:, 1:], codes[1:, :-1]]
    crossed = np.stack([corners[side] != corners[(side + 1) % 4] for side in range(4)], axis=-1)
    row, column, side = crossed.nonzero()
    midpoints = np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]])
    sides = crossed[row, column]
    # Two crossed sides are joined directly, and more meet in the middle.
    meeting = sides @ midpoints / sides.sum(axis=1, keepdims=True)
    simple = sides.sum(axis=1) == 2
    target = np.where(simple[:, None], 2 * meeting - midpoints[side], meeting)
    strokes = np.stack([midpoints[side], target, np.full_like(target, np.nan)], axis=1) + np.c_[column, row][:, None]
    path = strokes[~simple | (side == sides.argmax(axis=1))].reshape(-1, 2)
    return pl.DataFrame({"x": xs[0] + path[:, 0] * (xs[1] - xs[0]), "y": ys[0] + path[:, 1] * (ys[1] - ys[0])})


def _png(pixels: Array) -> bytes:
    """RGBA pixels as a PNG file."""
    height, width, _ = pixels.shape
    lines = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    header, content = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0), zlib.compress(lines.tobytes())
    chunks = [b"IHDR" + header, b"IDAT" + content, b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
