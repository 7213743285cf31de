"""The terms that a design calls for in each of a GLMM's linear predictors, with their priors."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from .. import design
from ..design import Level
from ..findings import Extension
from ..thresholds import THRESHOLDS
from .effects import Term
from .families import Predictor

_MAX_BASIS_FUNCTIONS = 8
_COVARIATE_BASIS_FUNCTIONS = 4
_SERIAL_BASIS_FUNCTIONS = 4
#: A measurement's random effects have this multiple of their means' root mean square as prior
#: scale, which gives about the interval of a t test on those means.
_CLUSTER_SCALE_FACTOR = 4
_T = pl.col("t")


def build_terms(
    predictor: Predictor, rows: pl.DataFrame, extensions: Sequence[Extension]
) -> list[Term]:
    """Give a predictor's terms for the trend, the samples, the covariates and some extensions."""
    name, factors, sd = predictor.name, design.list_factors(rows), predictor.prior_sd
    terms = [Term(name, "intercept", factors, sd)]
    if predictor.is_constant:
        return terms
    if half_range := rows["log_dose_half_range"][0]:
        # Responses to a dose are often nearly parallel, which steadies a shallow one's LD50
        terms.append(Term(name, "slope", (), sd * half_range, _T))
        if rows["treatment"].n_unique() > 1:
            terms.append(Term(name, "own slope", factors, half_range, _T, "own slope"))
    elif rows["t"].n_unique() > 1:
        terms.append(Term(name, "slope", factors, sd, _T))
    for column in design.list_covariates(rows):
        if rows[column].dtype == pl.String:
            terms.append(Term(name, column, (column,), 2 / 3 * sd))
        else:
            terms.append(Term(name, column, (), 2 / 3 * sd, pl.col(column)))
    levels, _ = _split_levels(rows)
    for level in levels:
        # With two visits, an intercept and a slope already give each visit an effect of its own
        if "x" not in level or _count_visits(rows, level[:-1]) != 2:
            is_finest = not any(set(level) < set(other) and "x" not in other for other in levels)
            terms += build_cluster_terms(predictor, rows, level, has_slopes=is_finest)
    for extension in extensions:
        terms += build_extension_terms(predictor, rows, extension)
    return terms


def build_cluster_terms(
    predictor: Predictor, rows: pl.DataFrame, level: Level, *, has_slopes: bool = True
) -> list[Term]:
    """Give a level's random intercepts and, for repeated measures, its random slopes."""
    name, scale = _name_level(level), _choose_cluster_scale(predictor, rows, level)
    terms = [Term(predictor.name, name, level, scale, sd_name=name, is_cluster=True)]
    # Two measurements of a sample cannot tell its slope from their noise
    is_saturated = predictor.sample_prior_sd is None and len(rows) <= 2 * rows.n_unique(level)
    if has_slopes and _count_visits(rows, level) > 1 and not is_saturated:
        slope = f"{name}: slope"
        terms.append(
            Term(predictor.name, slope, level, scale / 2, _T, slope, name, is_cluster=True)
        )
    return terms


def list_extensions(rows: pl.DataFrame, *, has_trend: bool) -> Iterator[Extension]:
    """List the terms that the design allows beyond its own; ``has_trend`` is False for doses."""
    factors, time_count = design.list_factors(rows), rows["t"].n_unique()
    has_treatments = rows["treatment"].n_unique() > 1
    if time_count > 2:
        yield Extension("bend", ("x",))
    if has_trend and THRESHOLDS.min_series_length <= time_count == rows["x"].n_unique():
        if time_count < len(rows):
            yield Extension("shift", ("x",))
        if has_treatments and rows.n_unique(["treatment", "x"]) < len(rows):
            yield Extension("shift", (*factors, "x"))
    fitted_levels, costly_levels = _split_levels(rows)
    yield from (Extension("shift", level) for level in costly_levels)
    yield from list_exposure_extensions(rows)
    for column in design.list_covariates(rows):
        if rows[column].dtype != pl.String and rows[column].n_unique() > 2:
            yield Extension("nonlinear_covariate", (column,))
        if has_treatments:
            yield Extension("covariate_interaction", (column,))
    has_series = rows["series"].n_unique() > rows["treatment"].n_unique()
    if has_series and _count_visits(rows, ("series",)) > 3:
        yield Extension("serial", ("x",))
    levels = [level for level in fitted_levels if "x" not in level]
    if levels and 1 < rows["group"].n_unique() <= THRESHOLDS.min_separate_groups:
        for group in rows["group"].unique().sort():
            yield Extension("sample_spread", levels[-1], group)


def list_exposure_extensions(rows: pl.DataFrame) -> Iterator[Extension]:
    """List a free power of the exposure, and one for each treatment, if the exposure varies."""
    if rows["per"].n_unique() > 1:
        yield Extension("exposure", ("per",))
        if rows["treatment"].n_unique() > 1:
            yield Extension("covariate_interaction", ("centred_log_per",))


def build_extension_terms(
    predictor: Predictor, rows: pl.DataFrame, extension: Extension
) -> list[Term]:
    """Give the terms that an extension adds to one predictor."""
    name, factors, level = predictor.name, design.list_factors(rows), extension.level
    unit = predictor.prior_sd / 3
    match extension.code:
        case "samples":
            return build_cluster_terms(predictor, rows, level)
        case "bend":
            basis_size = min(rows["t"].n_unique() - 2, _MAX_BASIS_FUNCTIONS)
            return _build_basis_terms(name, "bend", factors, 1.5 * unit, _T, basis_size)
        case "shift":
            title = f"shift for each {_name_level(level)}"
            return [Term(name, title, level, unit / 2, sd_name=title, is_cluster=True)]
        case "exposure":
            scaled = pl.col("scaled_log_per")
            return [
                Term(name, "exposure", (), 1, pl.col("centred_log_per")),
                *_build_basis_terms(name, "exposure: bend", (), 0.3, scaled, 2),
            ]
        case "nonlinear_covariate":
            (column,) = level
            values = rows[column].to_numpy()
            scaled = 2 * (pl.col(column) - values.min()) / np.ptp(values) - 1
            basis_size = min(len(set(values)) - 2, _COVARIATE_BASIS_FUNCTIONS)
            return _build_basis_terms(name, f"{column}: bend", (), 1.5 * unit, scaled, basis_size)
        case "covariate_interaction":
            (column,), title = level, f"{level[0]} × treatment"
            if rows[column].dtype == pl.String:
                return [Term(name, title, (*factors, column), unit / 2, sd_name=title)]
            return [Term(name, title, factors, unit / 2, pl.col(column), title)]
        case "serial":
            scale = _choose_cluster_scale(predictor, rows, ("series",))
            basis_size = min(_count_visits(rows, ("series",)) - 3, _SERIAL_BASIS_FUNCTIONS)
            return _build_basis_terms(name, "drift", ("series",), scale, _T, basis_size, True)
        case "sample_spread" if name != "log odds of zero":
            title = f"{_name_level(level)}: excess in {extension.group}"
            scale = _choose_cluster_scale(predictor, rows, level)
            is_in_group = pl.col("group") == extension.group
            return [Term(name, title, level, scale, is_in_group, title, is_cluster=True)]
    return []


def _build_basis_terms(
    predictor: str,
    name: str,
    by: Level,
    scale: float,
    position: pl.Expr,
    basis_size: int,
    is_cluster: bool = False,
) -> list[Term]:
    """Give sine basis functions of a ``position`` from −1 to 1, which vanish at its ends."""
    terms = []
    for j in range(1, basis_size + 1):
        # Higher frequencies are expected to be smaller, and one estimated sd scales them all
        sine = (j * np.pi * (position + 1) / 2).sin().round(12)
        terms.append(Term(predictor, f"{name} {j}", by, scale / j**1.5, sine, name, "", is_cluster))
    return terms


def _split_levels(rows: pl.DataFrame) -> tuple[list[Level], list[Level]]:
    """Give the levels of clusters that are always fitted, and those fitted only if the data ask.

    The second are the many visits of many samples, and the many interactions of crossed labels.
    """
    levels, samples = design.list_cluster_levels(rows), set(design.list_sample_columns(rows))
    counts = {level: rows.n_unique(level) for level in levels}
    has_many_interactions = (
        len(levels) > THRESHOLDS.max_crossed_levels
        and sum(counts.values()) > THRESHOLDS.max_crossed_clusters
    )
    costly_levels = [
        level
        for level in levels
        if ("x" in level and 3 * counts[level] > THRESHOLDS.max_small_cost)
        or (has_many_interactions and len(samples.intersection(level)) > 1)
    ]
    return [level for level in levels if level not in costly_levels], costly_levels


def _name_level(level: Level) -> str:
    return " × ".join("time" if column == "x" else column for column in level)


def _count_visits(rows: pl.DataFrame, level: Level) -> int:
    """Give the most times at which any one cluster of a treatment was observed."""
    visits = rows.group_by(*{*level, "treatment"}).agg(_T.n_unique())
    return int(visits["t"].to_numpy().max())


def _choose_cluster_scale(predictor: Predictor, rows: pl.DataFrame, level: Level) -> float:
    """Give the prior scale of a level's effects, which for measurements has no natural unit."""
    if predictor.sample_prior_sd is not None:
        return predictor.sample_prior_sd
    response = pl.col("y") if predictor.link == "identity" else pl.col("y").log()
    rows = rows.filter(response.is_finite())
    time_range = (5 * _T).round() if rows.n_unique(["treatment", "t"]) <= len(rows) / 2 else _T * 0
    rows = rows.with_columns(residual=response - response.mean().over("treatment", time_range))
    residual = pl.col("residual")
    floor = 0.1 * np.sqrt(
        np.mean(rows["residual"].to_numpy() ** 2) * rows.n_unique(level) / len(rows)
    )
    for coarser in design.list_cluster_levels(rows):
        if set(coarser) < set(level):
            rows = rows.with_columns(residual - residual.mean().over(coarser))
    means = rows.select(residual.mean().over(level)).to_numpy()
    return float(f"{_CLUSTER_SCALE_FACTOR * max(np.sqrt(np.mean(means**2)), floor, 1e-4):.3g}")
