"""Figures of a reader's own data. Each is a Matplotlib figure, which `sb.show` displays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ..own import design
from ..own.estimates import PROBABILITIES
from ..own.findings import Extension
from ..own.fitting import Fit
from ..own.reading import Table
from ..own.verdict import Verdict
from .estimation import draw_layers
from .layers import build_layers, build_verdict_layers, compute_responses


def draw_figure(
    verdict: Verdict, *, x_label: str | None = None, y_label: str | None = None, log_y: bool = False
) -> Figure:
    """Draw a report's figure: the data and the fit, beside the comparisons with the reference.

    Parameters
    ----------
    verdict
        From `analyze`.
    x_label, y_label
        The labels of the data's axes; by default, the names of the columns.
    log_y
        Whether the data's vertical axis is logarithmic. Values of zero or less are then not drawn.

    Returns
    -------
    matplotlib.figure.Figure
        Its ``axes`` are those of the data, and then those of the comparisons.
    """
    layers = build_verdict_layers(verdict)
    x_label, y_label = x_label or layers.x_label, y_label or layers.y_label
    return draw_layers(replace(layers, x_label=x_label, y_label=y_label, log_y=log_y))


def by_group(table: Table, fits: Sequence[Fit] = ()) -> Figure:
    """Plot the data and any samples' means, with the expected value of each of some fits.

    Parameters
    ----------
    table, fits
        The data, and fits to it, such as a verdict's ``pool``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return draw_layers(build_layers(table, [fit.line for fit in fits]))


def with_replicates(table: Table, y_rep: np.ndarray) -> Figure:
    """Plot the data over the middle 95% of any model's replicates.

    Parameters
    ----------
    table, y_rep
        The data, and one replicate of its response in each row.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows, rates = design.standard(table), compute_responses(table, y_rep)
    rows = rows.with_columns(x=design.bin_predictor(rows["x"].to_numpy(), 30)).with_row_index()
    keys = [*design.list_factors(rows), "x"]
    cells = [
        (*key, *np.quantile(rates[:, cell["index"]], PROBABILITIES))
        for key, cell in rows.partition_by(keys, as_dict=True).items()
    ]
    line = pl.DataFrame(cells, [*keys, "lower", "mean", "upper"], orient="row")
    return draw_layers(build_layers(table, [line]))


def residuals(table: Table, y_rep: np.ndarray, extensions: Sequence[Extension] = ()) -> Figure:
    """Plot each row's distance from its replicates' mean, in their standard deviations.

    Parameters
    ----------
    table, y_rep
        The data, and one replicate of its response in each row.
    extensions
        Those of the fit's ``model``, in case they add a column of samples.

    Returns
    -------
    matplotlib.figure.Figure
    """
    y = design.standard(table)["y"].to_numpy()
    values = (y - y_rep.mean(axis=0)) / np.maximum(y_rep.std(axis=0), 1e-300)
    layers = build_layers(table, y=values, extensions=extensions)
    if layers.is_plate:  # one panel shows a pattern that the wells share, and is quicker to draw
        layers = replace(
            layers,
            treatments=layers.treatments[:1],
            points=layers.points.with_columns(position=0),
            means=layers.means.clear(),
            factor_name="",
        )
    return draw_layers(replace(layers, y_label="standardized residual", has_zero_line=True))
