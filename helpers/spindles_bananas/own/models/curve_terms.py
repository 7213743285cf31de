"""The terms that a design calls for in a curve's predictors, with their priors."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import scipy.special

from .. import design
from ..design import Level
from ..findings import Extension
from ..thresholds import THRESHOLDS
from .effects import Term

#: The prior scales of samples' effects. Those on a height are shares of their group's range.
_SAMPLE_SCALES = {
    "first": 0.3,
    "last": 0.3,
    "log half": 0.5,
    "log steepness": 0.25,
    "log odds of fast phase": 0.25,
    "shift": 0.1,
}
#: A departure of all samples from the shape is accepted only up to a tenth of the curve's height.
_SHARED_SHIFT_FACTOR = 0.5
_MAX_STEPS = 8


def _get_indicator(predictor: str) -> pl.Expr:
    """Get whether a row's curve estimates a predictor. A flat group's has only its two heights."""
    if predictor in ("first", "last"):
        return pl.col(f"has_{predictor}")
    return pl.col("group").is_not_null() if predictor == "shift" else pl.col("rises")


def build_group_terms(prior_sds: dict[str, float]) -> list[Term]:
    """Give each group an effect on each of the predictors that its shape has."""
    return [Term(p, "group", ("group",), sd, _get_indicator(p)) for p, sd in prior_sds.items()]


def build_cluster_terms(
    rows: pl.DataFrame, predictors: list[str], level: Level, group: str = ""
) -> list[Term]:
    """Give a level's random effects, in every group or in one.

    A cluster that is followed along x has its own curve. Any other shows only its shift from the curve.
    """
    name = " × ".join(level) + (f": excess in {group}" if group else "")
    is_followed = "x" not in level and rows.n_unique(list({*level, "log_x"})) > rows.n_unique(level)
    factor = _SHARED_SHIFT_FACTOR if {*level} <= {"group", "x", "log_x"} else 1
    terms = []
    for predictor in predictors if is_followed else ["shift"]:
        value = _get_indicator(predictor).cast(float)
        if predictor in ("first", "last", "shift"):
            value = value * pl.col("group_range")
        if group:
            value = value * (pl.col("group") == group)
        if rows.select(value.abs().max()).item():
            terms.append(
                Term(
                    predictor,
                    name,
                    level,
                    factor * _SAMPLE_SCALES[predictor],
                    value,
                    name,
                    "",
                    True,
                )
            )
    return terms


def list_extensions(rows: pl.DataFrame) -> Iterator[Extension]:
    """List the terms and kinds of noise that the design allows beyond its own."""
    group_count, x_count = rows["group"].n_unique(), rows["x"].n_unique()
    is_binned = x_count > rows["log_x"].n_unique()
    x_column = "log_x" if is_binned else "x"
    if rows.n_unique(x_column) < len(rows):
        yield Extension("shift", (x_column,))
    if group_count > 1 and rows.n_unique(["group", x_column]) < len(rows):
        yield Extension("shift", ("group", x_column))
    if design.measure_series_length(rows) >= THRESHOLDS.min_series_length:
        yield Extension("running_totals", ("x",))
        yield Extension("serial", ("x",))
    if group_count > 1:
        yield Extension("spread", ("group",))
    levels = [level for level in design.list_cluster_levels(rows) if "x" not in level]
    if levels and 1 < group_count <= THRESHOLDS.min_separate_groups:
        for group in rows["group"].unique().sort():
            yield Extension("sample_spread", levels[-1], group)


def list_flat_groups(frame: pl.DataFrame) -> list[str]:
    """Name the groups in which no trend, arch or step along x stands out from the noise."""
    samples, y = design.list_sample_columns(frame), pl.col("y")
    if samples:
        frame = frame.group_by("group", *samples, "x").agg(y.mean())
    frame = design.attach_series(frame.with_columns(treatment="group"), samples)
    rank = pl.col("x").rank("dense").over("group")
    frame = frame.with_columns(
        y - y.mean().over("series"), position=(rank - 0.5) / rank.max().over("group")
    )
    flat_groups = []
    for group, rows in design.split_groups(frame.sort(pl.all())).items():
        position, values = rows["position"].to_numpy(), rows["y"].to_numpy()
        ordered = np.unique(position)
        cuts = ordered[np.unique(np.linspace(0, len(ordered) - 2, _MAX_STEPS).astype(int))]
        contrasts = np.vstack([position, np.sin(np.pi * position), position > cuts[:, None]])
        contrasts -= contrasts.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(contrasts, axis=1) * np.linalg.norm(values) + 1e-300
        correlation = min(np.max(abs(contrasts @ values) / norms), 1)
        freedom = max(len(rows) - rows["series"].n_unique() - 1, 1)
        p_value = len(contrasts) * scipy.special.betainc(freedom / 2, 1 / 2, 1 - correlation**2)
        is_constant = not np.ptp(values)
        if is_constant or (
            len(rows) >= THRESHOLDS.min_flat_points and p_value > THRESHOLDS.flat_alpha
        ):
            flat_groups.append(group)
    return flat_groups
