"""Figures of a simulation-based calibration."""

import polars as pl
from bokeh.models import Column

from .. import calibration
from . import marks
from .checks import uniformity_plot
from .layout import new_figure, panels
from .palette import COLORS


def rank_plots(results: pl.DataFrame, color: str) -> Column:
    """Plot each parameter's rank ECDF difference, in a Bonferroni-adjusted band.

    Parameters
    ----------
    results : polars.DataFrame
        From `calibration.calibrate`.
    color : str

    Returns
    -------
    bokeh.models.Column
    """
    probability = calibration.band_probability(results)
    return panels(
        [
            uniformity_plot(
                ranks, color, "ranks", x_label="rank / 100", title=name, probability=probability
            )
            for name, ranks in calibration.scaled_ranks(results).items()
        ]
    )


def learning_plots(results: pl.DataFrame, color: str, parameters: list[str]) -> Column:
    """Plot z-score against contraction, marking the fits that warned.

    Parameters
    ----------
    results, color
        As for `rank_plots`.
    parameters : list of str
        Those to plot, each in a panel.

    Returns
    -------
    bokeh.models.Column
    """
    styles = {
        "passed": {"color": color, "alpha": 0.4},
        "warned": {"color": COLORS["trouble"], "marker": "x", "size": 7},
    }
    selected = (
        calibration.learning(results).drop_nulls().filter(pl.col("parameter").is_in(parameters))
    )
    plots = []
    for name in parameters:
        plot = new_figure(
            "contraction",
            "z-score",
            title=name,
            height=230,
            x_range=(min(selected["contraction"].to_numpy().min(), 0) - 0.05, 1.05),
        )
        plot.xaxis.ticker.desired_num_ticks = 3
        for outcome, style in styles.items():
            fits = selected.filter(parameter=name, outcome=outcome)
            plot.scatter(
                fits["contraction"].to_numpy(),
                fits["z_score"].to_numpy(),
                legend_label=outcome,
                **style,
            )
        marks.guide(plot, y=0)
        plots.append(plot)
    return panels(plots)
