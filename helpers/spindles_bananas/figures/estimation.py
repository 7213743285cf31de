"""Draw `Layers` as an estimation plot: the data in panel A, and each comparison in another."""

import math
import string
from typing import Any

import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from . import paper
from .layers import Effects, Layers
from .palette import COLORS, SERIES

_MARKERS = "os^DvPX"
#: Colours and markers cycle together, so this many series differ in one or the other.
_STYLE_COUNT = math.lcm(len(SERIES), len(_MARKERS))
_MAX_LEGEND_ENTRIES = 8
_PANEL_HEIGHT_MM = 55
#: What a panel's axis takes, and the least that a category or a panel of curves needs.
_AXIS_MM, _CATEGORY_MM, _CURVES_MM = 14, 14, 75
_ROTATED_LABEL_MM = 36
_INK = COLORS["observed"]
_NULL_LINE: dict[str, Any] = {"color": COLORS["prior"], "linestyle": "--", "linewidth": 0.6}


@paper.use_style()
def draw_layers(layers: Layers) -> Figure:
    """Draw the comparisons beside the data or, if they do not fit there, below them."""
    count = len(layers.treatments)
    data_mm = _CURVES_MM if layers.has_x else _AXIS_MM + _CATEGORY_MM * count
    widths = np.array([data_mm, *(_AXIS_MM + _CATEGORY_MM * len(e.labels) for e in layers.effects)])
    is_wide = layers.is_grid or widths.sum() > 1.2 * paper.ONE_COLUMN_MM
    width_mm = paper.TWO_COLUMNS_MM if is_wide else paper.ONE_COLUMN_MM
    heights = np.full(len(widths), _PANEL_HEIGHT_MM)
    column_count = 12 if count > 48 else 6 if count > 16 else 4
    if layers.is_grid:
        heights[0] = math.ceil(count / column_count) * (width_mm / column_count * 0.6 + 8)
    figure = Figure(layout="constrained")
    if layers.is_grid or widths.sum() > 1.2 * width_mm:
        cells = figure.add_gridspec(len(heights), height_ratios=heights)
        widths, height_mm = np.full(len(widths), width_mm), heights.sum() + 20 * len(heights)
    else:
        cells = figure.add_gridspec(1, len(widths), width_ratios=widths - _AXIS_MM)
        widths, height_mm = widths * width_mm / widths.sum(), _PANEL_HEIGHT_MM + 20
    figure.set_size_inches(width_mm / 25.4, height_mm / 25.4)
    widths = widths - _AXIS_MM

    if layers.is_grid:
        _draw_grid(figure.add_subfigure(cells[0]), layers, column_count)
    else:
        axes = figure.add_subplot(cells[0])
        (_draw_shared_curves if layers.has_x else _draw_superplot)(axes, layers, widths[0])
        axes.set_xlabel(paper.wrap_label(layers.x_label, widths[0]))
        axes.set_ylabel(paper.wrap_label(layers.y_label, _PANEL_HEIGHT_MM))
    lettered = figure.axes[:1]
    for index, effects in enumerate(layers.effects, 1):
        # Beside a subfigure, only another subfigure is laid out properly
        axes = (
            figure.add_subfigure(cells[index]).add_subplot()
            if layers.is_grid
            else figure.add_subplot(cells[index])
        )
        lettered.append(axes)
        _draw_effects(axes, effects, widths[index])
        axes.set_xlabel(paper.wrap_label(layers.factor_name, widths[index]))
    for axes, letter in zip(
        lettered, string.ascii_uppercase if layers.effects else "", strict=False
    ):
        position: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        axes.annotate(letter, (0, 1), (-24, 5), weight="bold", size=9, **position)
    return figure


def _get_style(index: int) -> dict[str, Any]:
    return {"color": SERIES[index % len(SERIES)], "marker": _MARKERS[index % len(_MARKERS)]}


def _draw_points(axes: Axes, points: pl.DataFrame, style: dict[str, Any], row_count: float) -> None:
    """Draw single rows, which are the fainter and smaller the larger ``row_count`` is."""
    size, alpha = (
        np.interp(row_count, [10, 100], [3, 2]),
        np.interp(row_count, [10, 100], [0.7, 0.3]),
    )
    axes.plot(points["x"], points["y"], linestyle="", ms=size, mew=0, alpha=alpha, **style)


def _draw_means(axes: Axes, means: pl.DataFrame, style: dict[str, Any], size: float) -> None:
    axes.plot(means["x"], means["y"], linestyle="", ms=size, mec=_INK, mew=0.4, zorder=3, **style)


def _add_legend(axes: Axes, title: str, labels: list[str], width_mm: float) -> None:
    """Name the series above ``axes``, in as many columns as fit."""
    labels = paper.fit_labels(labels, width_mm - 8, max_lines=1)
    entry_mm = 7 + paper.CHARACTER_MM * max(map(len, labels))
    axes.legend(
        [Line2D([], [], linestyle="", ms=4, **_get_style(index)) for index in range(len(labels))],
        labels,
        title=paper.wrap_label(title, width_mm),
        ncols=max(int(width_mm / entry_mm), 1),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=0,
        handlelength=1,
    )


def _label_categories(axes: Axes, labels: list[str], notes: list[str], width_mm: float) -> None:
    """Label the positions 0, 1, …, each with its note, and rotate the labels if they are crowded."""
    slot_mm = width_mm / len(labels)
    if slot_mm >= 0.7 * _CATEGORY_MM:
        labels = paper.fit_labels(labels, slot_mm, max_lines=3)
        texts = [f"{label}\n{note}".strip() for label, note in zip(labels, notes, strict=True)]
        axes.set_xticks(range(len(labels)), texts)
    else:
        labels = paper.fit_labels(labels, _ROTATED_LABEL_MM, max_lines=1)
        notes = [f" ({note})".replace("\n", ", ") if note else "" for note in notes]
        texts = [label + note for label, note in zip(labels, notes, strict=True)]
        size = min(paper.FONT_SIZE, slot_mm * 72 / 25.4)
        axes.set_xticks(range(len(labels)), texts, rotation=90, size=size)
    axes.set_xlim(-0.6, len(labels) - 0.4)


def _draw_superplot(axes: Axes, layers: Layers, width_mm: float) -> None:
    """Draw each treatment's rows, its replicates' means, and to their right its interval."""
    treatments, position, replicate = layers.treatments, pl.col("position"), pl.col("replicate")
    names = layers.means["replicate"].unique().sort().to_list()
    style = replicate.replace_strict(names, np.arange(len(names)) % _STYLE_COUNT, default=0)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.15, len(layers.points))
    points = layers.points.with_columns(x=position + jitter, style=style)
    offset = ((replicate.rank("dense") - 0.5) / pl.len()).over("position") * 0.4 - 0.275
    means = layers.means.with_columns(x=position + offset, style=style)
    if layers.has_repeats or not names:
        for (index,), rows in points.partition_by("style", as_dict=True).items():
            color = _get_style(index)["color"] if names else SERIES[0]
            row_count = 100 if names else len(points) / len(treatments)
            _draw_points(axes, rows, {"color": color, "marker": "o"}, row_count)
    size = np.interp(len(means) / width_mm, [0.2, 1.5], [5.5, 2.5])
    for (index,), rows in means.partition_by("style", as_dict=True).items():
        _draw_means(axes, rows, _get_style(index), size)
    if layers.has_pairs:
        paths = means.group_by("replicate", "by", maintain_order=True).agg("x", "y")
        x, y = ([v for path in paths[name].to_list() for v in (*path, np.nan)] for name in "xy")
        axes.plot(x, y, color=COLORS["prior"], linewidth=0.5, zorder=2.5)
    for band in layers.bands:
        axes.vlines(band["position"] + 0.3, band["lower"], band["upper"], _INK, linewidth=1)
        axes.plot(band["position"] + 0.3, band["mean"], "_", color=_INK, ms=size + 1, mew=1.3)
    if layers.has_zero_line:
        axes.axhline(0, **_NULL_LINE)
    if layers.log_y:
        paper.use_log_y(axes, points["y"].to_numpy())
    notes = [
        f"n = {samples:,}\n{rows:,} rows" if names else f"n = {rows:,}"
        for samples, rows in treatments.select("samples", "rows").iter_rows()
    ]
    labels = treatments["label"].to_list() if layers.factor_name else [""]
    _label_categories(axes, labels, notes, width_mm)
    if layers.has_pairs and layers.has_replicate_labels and len(names) <= _MAX_LEGEND_ENTRIES:
        _add_legend(axes, layers.replicate_name, names, width_mm)


def _draw_curves(panels: list[Axes], layers: Layers, width_mm: float) -> None:
    """Draw each treatment along x in its entry of ``panels``, which all get the same limits."""
    x, y = layers.points["x"].to_numpy(), layers.points["y"].to_numpy()
    ticks = paper.choose_log_ticks(x, width_mm) if layers.log_x else {}
    shown_x = pl.col("x").clip(min(ticks, default=None))
    for position, axes in enumerate(panels):
        points, means, *bands = (
            frame.filter(position=position).with_columns(shown_x)
            for frame in (layers.points, layers.means, *layers.bands)
        )
        style = _get_style(0 if layers.is_grid else position)
        _draw_points(axes, points, style, 100 if layers.has_repeats else len(points) / 2)
        if layers.has_repeats:
            _draw_means(axes, means, style, 2.5 if layers.is_grid else 3.5)
        for band in bands:
            color = _INK if layers.is_grid else style["color"]
            axes.fill_between(*band["x", "lower", "upper"], color=color, alpha=0.2, linewidth=0)
            axes.plot(*band["x", "mean"], color=color, linewidth=0.7 if layers.is_grid else 1.2)
    ends = ["mean"] if layers.log_y else ["lower", "upper"]
    y = np.concatenate([y, *(band[end] for band in layers.bands for end in ends)])
    x_limits = _compute_limits(np.append(x, list(ticks)), is_log=layers.log_x)
    for axes in dict.fromkeys(panels):
        if layers.has_zero_line:
            axes.axhline(0, **_NULL_LINE)
        if layers.log_y:
            paper.use_log_y(axes, y, 4 if layers.is_grid else 8)
        if ticks:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(ticker.FixedLocator(list(ticks)))
            axes.xaxis.set_major_formatter(ticker.FixedFormatter(list(ticks.values())))
            axes.minorticks_off()
        axes.set_xlim(x_limits)
        axes.set_ylim(_compute_limits(y, is_log=layers.log_y))


def _compute_limits(values: np.ndarray, *, is_log: bool) -> tuple[float, float]:
    """Give the range of ``values`` with a margin; on a log scale, that of the positive ones."""
    scaled = np.log(values[values > 0]) if is_log else values
    low, high = (scaled.min(), scaled.max()) if len(scaled) else (0, 1)
    limits = np.array([low, high]) + np.array([-0.06, 0.06]) * (high - low or 1)
    return tuple(np.exp(limits) if is_log else limits)


def _draw_shared_curves(axes: Axes, layers: Layers, width_mm: float) -> None:
    _draw_curves([axes] * len(layers.treatments), layers, width_mm)
    if layers.factor_name:
        _add_legend(axes, layers.factor_name, layers.treatments["label"].to_list(), width_mm)


def _draw_grid(figure: SubFigure, layers: Layers, column_count: int) -> None:
    """Give each treatment a panel. Ticks are slow to draw, so only the outer panels have them."""
    count, width_mm = len(layers.treatments), (paper.TWO_COLUMNS_MM - _AXIS_MM) / column_count
    cells = figure.add_gridspec(math.ceil(count / column_count), column_count, wspace=0, hspace=0)
    panels = [figure.add_subplot(cells[index]) for index in range(count)]
    titles = paper.fit_labels(layers.treatments["label"].to_list(), width_mm - 2)
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        axes.set_title(title, pad=2)
        axes.xaxis.set_visible(index >= count - column_count)
        axes.yaxis.set_visible(index % column_count == 0)
    _draw_curves(panels, layers, width_mm)
    figure.suptitle(paper.wrap_label(layers.factor_name, 150), size=paper.FONT_SIZE)
    figure.supxlabel(paper.wrap_label(layers.x_label, 150))
    figure.supylabel(paper.wrap_label(layers.y_label, _PANEL_HEIGHT_MM), multialignment="center")


def _draw_effects(axes: Axes, effects: Effects, width_mm: float) -> None:
    """Draw estimates and intervals against a line at no effect; an open end is an arrow."""
    ends = [[answer[end] for end in ("median", "lower", "upper")] for answer in effects.answers]
    median, lower, upper = np.array(ends, float).T
    values = np.concatenate([median, lower, upper, [effects.null]])
    values = values[np.isfinite(values)]
    if is_log := bool(effects.null and values.min() > 0):
        paper.use_log_y(axes, values)
    bottom, top = _compute_limits(np.array(_compute_limits(values, is_log=is_log)), is_log=is_log)
    x = np.arange(len(median))
    axes.axhline(effects.null, **_NULL_LINE)
    axes.vlines(x, np.nan_to_num(lower, nan=bottom), np.nan_to_num(upper, nan=top), _INK, lw=1.2)
    axes.plot(x, median, "o", color=_INK, ms=min(4.5, 1.5 * width_mm / len(x)))
    for end, limit, marker in [(lower, bottom, "v"), (upper, top, "^")]:
        axes.plot(x, np.where(np.isnan(end), limit, np.nan), marker, c=_INK, ms=4, clip_on=False)
    axes.set_ylim(bottom, top)
    axes.set_ylabel(paper.wrap_label(effects.title, _PANEL_HEIGHT_MM))
    _label_categories(axes, effects.labels, [""] * len(x), width_mm)
