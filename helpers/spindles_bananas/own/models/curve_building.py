"""Build a `CurveSpec` from a table: its scaled rows, its terms and their priors."""

from dataclasses import replace

import numpy as np
import polars as pl

from .. import design
from ..findings import Extension
from ..reading import Table
from ..thresholds import THRESHOLDS
from . import curve_terms
from .curve_likelihood import PREDICTORS
from .curve_spec import CurveSpec
from .effects import Effects, Term
from .shapes import SHAPES, compute_log_x

GROWTH_PRIOR = (-2.0, 4.0)
_MIN_SET_ROWS = 3


def build_curve(
    table: Table,
    name: str,
    added: tuple[Extension, ...] = (),
    *,
    growth: tuple[float, float] = GROWTH_PRIOR,
    without: np.ndarray | None = None,
) -> CurveSpec:
    """Specify the model that `curves.fit` fits, with priors that are scaled to the data."""
    rows, shape, codes = design.attach_labels(table), SHAPES[name], {e.code for e in added}
    x, y = rows.select("x", "y").to_numpy().T
    is_included = np.ones(len(y), bool) if without is None else ~without
    # A row that is left out must move no prior
    rows = rows.with_columns(y=np.where(is_included, y, np.median(y)))
    x_unit, y_unit = x.max(), np.sqrt(np.mean(rows["y"].to_numpy() ** 2))
    y_range = round(np.ptp(rows["y"].to_numpy()) / y_unit, 9) or 1.0
    is_serial = not codes.isdisjoint({"serial", "running_totals"})
    binned_x = x if is_serial else design.bin_predictor(x, CurveSpec.bin_count)
    rows = rows.with_columns(x=x / x_unit, y=pl.col("y") / y_unit, log_x=binned_x / x_unit)
    # Rounding gives the same numbers, and so the same draws, in any units
    rows = rows.with_columns(pl.col("x", "y", "log_x").round_sig_figs(10))
    flat_groups = [] if shape.line_axis else curve_terms.list_flat_groups(design.standard(table))
    rows = rows.with_columns(
        log_x=compute_log_x(rows["log_x"].to_numpy()), rises=~pl.col("group").is_in(flat_groups)
    )
    labels = design.list_labels(rows, [extension.level for extension in added])
    rows = design.attach_series(rows, labels)
    fixed_ends = {} if shape.line_axis else table.options
    start = fixed_ends.get("start", 0 if shape.starts_at_origin else None)
    rows = _attach_end(rows, "first", None if start is None else start / y_unit)
    plateau = fixed_ends.get("plateau")
    rows = _attach_end(rows, "last", None if plateau is None else plateau / y_unit)
    rows = _attach_noise_columns(rows, y_range, codes, labels)

    log_doses = rows.filter(pl.col("x") > 0)["log_x"].unique().to_numpy()
    prior_sds, log_steepness = {"first": 2 * y_range, "last": 2 * y_range}, 0.0
    if not shape.line_axis:
        prior_sds["log half"] = max(2, round(log_doses.std(), 9))
    if shape.get_steepness_prior:
        log_steepness, prior_sds["log steepness"] = shape.get_steepness_prior(x_unit / np.ptp(x))
    if shape.has_two_phases:
        prior_sds["log odds of fast phase"] = 1
    centres = dict.fromkeys(PREDICTORS[2:], 0.0)
    centres |= {"log half": np.median(log_doses), "log steepness": round(log_steepness, 9)}
    rows = rows.with_columns(pl.lit(value, pl.Float64).alias(p) for p, value in centres.items())

    terms = [
        t for t in curve_terms.build_group_terms(prior_sds) if rows.select(t.value.any()).item()
    ]
    predictors = [term.predictor for term in terms]
    levels = [(level, "") for level in design.list_cluster_levels(rows)]
    levels += [(e.level, e.group) for e in added if e.code in ("samples", "shift", "sample_spread")]
    for level, group in levels:
        terms += curve_terms.build_cluster_terms(rows, predictors, level, group)
    if not is_serial:
        terms = _integrate_own_shifts(terms, rows)
    settings, effects = {"name": name, "growth": growth, "added": added}, Effects(terms, rows)
    return CurveSpec(table, settings, rows, is_included, effects, y_unit, x_unit, y_range)


def _integrate_own_shifts(terms: list[Term], rows: pl.DataFrame) -> list[Term]:
    """Mark any term that gives each cell a shift of its own."""
    cell_count = rows.n_unique(list({"log_x", *(column for term in terms for column in term.by)}))
    for term in terms:
        if term.predictor == "shift" and rows.n_unique(term.by) == cell_count:
            return [replace(t, is_integrated=True) if t is term else t for t in terms]
    return terms


def _attach_end(rows: pl.DataFrame, end: str, fixed_value: float | None) -> pl.DataFrame:
    """Give the x of the ``"first"`` or ``"last"`` height, and that height's prior centre.

    With a ``fixed_value``, it is the height at zero or infinity, and has no effects.
    """
    log_x = pl.col("log_x")
    extreme, limit = (log_x.min(), 0) if end == "first" else (log_x.max(), np.inf)
    is_free = ~pl.col("rises") | (fixed_value is None)
    height = pl.col("y").filter(log_x == extreme).median().over("group")
    return rows.with_columns(
        is_free.alias(f"has_{end}"),
        pl.when(is_free).then(height).otherwise(fixed_value or 0).alias(end),
        pl.when(is_free)
        .then(extreme.over("group"))
        .otherwise(compute_log_x(limit))
        .alias(f"log {end} x"),
    )


def _attach_noise_columns(
    rows: pl.DataFrame, y_range: float, codes: set[str], labels: list[str]
) -> pl.DataFrame:
    """Give the scales of the noise and of the samples' effects, and mark the values that were set."""
    y, is_uneven = pl.col("y"), "spread" in codes
    y_scale = (y**2).mean().sqrt().over("group").clip(1e-6) if is_uneven else pl.lit(1.0)
    min_sd = 1e-4 * y_range * y_scale
    if "running_totals" in codes:
        # A total that has stopped rising is known no better than its smallest step
        step = y.sort().diff()
        min_sd = (step.filter(step > 0).min().over("group") / np.sqrt(12)).fill_null(min_sd)
    cell = ["group", "log_x", *labels]
    is_small = pl.len().over(cell) < THRESHOLDS.min_large_cell_rows
    # Percentages of each run's own control are all the same at that x
    is_set = (y.n_unique() == 1) & (pl.len() >= _MIN_SET_ROWS)
    return rows.with_columns(
        y_scale=y_scale,
        min_sd=min_sd,
        is_small=is_small.cast(int),
        large_cell_mean=pl.when(is_small).then(0.0).otherwise(y.mean().over(cell)),
        noise_level=pl.col("group").rank("dense").cast(int) - 1 if is_uneven else 0,
        # Samples differ in proportion to how much their group's curve moves
        group_range=(y.max() - y.min()).over("group") + y_range * y_scale / 20,
        exact_zero=(y == 0).any().over("group", "log_x").cast(int),
        is_set=is_set.over("group", "x") & (pl.col("x") == pl.min("x")),
    )
