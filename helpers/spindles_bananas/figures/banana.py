"""Figures of the banana data, with a panel for each slice or for each day."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from bokeh.models import Column, HoverTool, Plot, Range1d

from . import marks
from .layout import new_figure, panels
from .palette import COLORS, LABELS

COUNT = "amyloplasts per cell"


def _build_slice_panels(df: pl.DataFrame, values: np.ndarray, offset: float = 0) -> dict[str, Plot]:
    """Plot the counts of each slice, on a common y range that also covers ``values``."""
    low, high = min(values.min(), 0), max(values.max(), df["amyloplasts"].to_numpy().max())
    plots = {}
    for (name,), cells in df.sort("slice").group_by("slice", maintain_order=True):
        y_range = Range1d(low - 0.04 * high, 1.05 * high)
        plot = new_figure(
            "day", COUNT, title=f"Slice {name}", height=240, y_range=y_range, x_range=(-0.8, 10.8)
        )
        plot.xaxis.ticker = sorted(set(df["day"]))
        _draw_strip(plot, cells["day"], cells["amyloplasts"], offset)
        plots[name] = plot
    return plots


def _draw_strip(
    plot: Plot, day: pl.Series, count: pl.Series, offset: float, **style: object
) -> None:
    """Draw counts with horizontal jitter; the tooltips show the unjittered day."""
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, len(day))
    source = {"x": day.to_numpy() + offset + jitter, "day": day.to_numpy(), "y": count.to_numpy()}
    renderer = plot.scatter("x", "y", source=source, **(marks.OBSERVED | {"alpha": 0.45} | style))
    plot.add_tools(
        HoverTool(renderers=[renderer], tooltips=[("day", "@day"), (COUNT, "@y")], limit=3)
    )


def counts_by_slice(df: pl.DataFrame) -> Column:
    """Plot the counts by day, with a line through each slice's means.

    Parameters
    ----------
    df : polars.DataFrame

    Returns
    -------
    bokeh.models.Column
    """
    plots = _build_slice_panels(df, df["amyloplasts"].to_numpy())
    means = df.group_by("slice", "day").agg(pl.col("amyloplasts").mean()).sort("day")
    for name, plot in plots.items():
        day, mean = means.filter(slice=name).select("day", "amyloplasts").to_numpy().T
        plot.line(day, mean, color=COLORS["observed"], width=2, legend_label="mean")
    return panels(list(plots.values()))


def replicate_by_slice(df: pl.DataFrame, y_rep: np.ndarray, model: str) -> Column:
    """Plot one simulated data set beside the observed one.

    Parameters
    ----------
    df : polars.DataFrame
    y_rep : numpy.ndarray
        A count for each row of ``df``.
    model : str
        A key of ``COLORS``.

    Returns
    -------
    bokeh.models.Column
    """
    plots = _build_slice_panels(df, y_rep, offset=-0.7)
    style: dict[str, Any] = {"color": COLORS[model], "alpha": 0.8, "marker": "diamond", "size": 6}
    for name, plot in plots.items():
        cells = df.with_columns(simulated=y_rep).filter(slice=name)
        label = f"simulated: {LABELS[model]}"
        _draw_strip(plot, cells["day"], cells["simulated"], 0.7, legend_label=label, **style)
        marks.guide(plot, y=0)
    return panels(list(plots.values()))


def means_by_slice(df: pl.DataFrame, fits: Mapping[str, pl.DataFrame]) -> Column:
    """Plot models' fitted means and intervals over the data.

    Parameters
    ----------
    df : polars.DataFrame
    fits : mapping
        For some keys of ``COLORS``, a table as from `classical.fitted_means`.

    Returns
    -------
    bokeh.models.Column
    """
    limits = np.concatenate([fit.select("lower", "upper").to_numpy() for fit in fits.values()])
    plots = _build_slice_panels(df, limits)
    for name, plot in plots.items():
        plot.renderers[0].glyph.update(fill_alpha=0.2, line_alpha=0.2)
        for i, (model, fit) in enumerate(fits.items()):
            offset = 0.55 * (i - (len(fits) - 1) / 2)
            rows = fit.filter(slice=name)
            x = (rows["day"] + offset).to_list()
            plot.line(x, rows["fit"].to_numpy(), color=COLORS[model], alpha=0.7, width=1.5)
            _draw_intervals(plot, x, rows, model)
        marks.guide(plot, y=0)
    return panels(list(plots.values()))


def means_by_day(df: pl.DataFrame, fits: Mapping[str, pl.DataFrame]) -> Column:
    """Plot the intervals of `means_by_slice` with a panel and a y range for each day.

    Parameters
    ----------
    df, fits
        As for `means_by_slice`.

    Returns
    -------
    bokeh.models.Column
    """
    means = df.group_by("slice", "day").agg(pl.col("amyloplasts").mean()).sort("day", "slice")
    plots = []
    for (day,), day_means in means.group_by("day", maintain_order=True):
        slices = day_means["slice"].to_list()
        plot = new_figure("slice", "mean count", title=f"Day {day}", height=310, x_range=slices)
        plot.xgrid.visible = False
        for i, (model, fit) in enumerate(fits.items()):
            rows = fit.filter(day=day)
            offset = 0.17 * (i - (len(fits) - 1) / 2)
            _draw_intervals(plot, [(name, offset) for name in rows["slice"]], rows, model)
        left, right = ([(name, edge) for name in slices] for edge in (-0.38, 0.38))
        mean = day_means["amyloplasts"].to_numpy()
        style = {"color": COLORS["observed"], "legend_label": "observed mean", "level": "underlay"}
        plot.segment(left, mean, right, mean, width=1.5, **style)
        plots.append(plot)
    return panels(plots, ncols=1)


def _draw_intervals(plot: Plot, x: list[Any], rows: pl.DataFrame, model: str) -> None:
    """Draw fitted means and their intervals, with tooltips."""
    source = rows.to_dict(as_series=False) | {"x": x}
    style = {"source": source, "color": COLORS[model], "legend_label": LABELS[model]}
    plot.segment("x", "lower", "x", "upper", width=2, name="interval", **style)
    renderer = plot.scatter("x", "fit", size=4, name="fitted mean", **style)
    tooltips = [("day", "@day"), ("mean", "@fit"), ("95% interval", "@lower to @upper")]
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=tooltips))
