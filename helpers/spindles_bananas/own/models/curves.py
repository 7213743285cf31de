"""Choose among the shapes of a curve."""

import functools

import numpy as np

from .. import fitting
from ..findings import Extension
from ..fitting import EFFORT, Effort, Fit
from ..outcomes import LINES
from ..reading import Table
from ..selection import filter_by_elpd
from ..thresholds import THRESHOLDS
from ..validation import validate_design
from .curve_building import GROWTH_PRIOR, build_curve
from .curve_spec import CurveSpec
from .extensions import extend_model
from .shapes import SHAPES


def fit_all(table: Table, effort: Effort = EFFORT) -> dict[str, Fit]:
    """Fit the shape that was named or else the likeliest, with any further terms that the data ask for.

    Parameters
    ----------
    table, effort
        The points, and the sampler's settings.

    Returns
    -------
    dict
        A `Fit` for each shape that was sampled.
    """
    validate_design(table)
    if table.shape:
        models = {table.shape: extend_model(functools.partial(build_curve, table, table.shape))}
    else:
        models = _screen_shapes(table)
    fits = fitting.fit_concurrently(lambda name: fitting.fit_model(models[name], effort), models)
    return fitting.refit_unconverged(fits, answering(table, fits))


def rank_shapes(table: Table, added: tuple[Extension, ...] = ()) -> dict[str, CurveSpec]:
    """Give each saturating shape's model, in order of its approximate posterior weight."""
    names = [name for name in SHAPES if name not in LINES]
    if table.options.get("start"):
        names = [name for name in names if not SHAPES[name].starts_at_origin]
    models = {name: build_curve(table, name, added) for name in names}
    return dict(sorted(models.items(), key=lambda item: -_score_model(item[1])))


def _score_model(model: CurveSpec) -> float:
    return model.approximate_elpd + np.log(model.shape.weight)


def _screen_shapes(table: Table) -> dict[str, CurveSpec]:
    """Extend the best shape, and keep those that do nearly as well with the same extensions."""
    models = rank_shapes(table)
    name, leader = next(iter(models.items()))
    if not leader.rows["rises"].any():
        return {"hill": extend_model(functools.partial(build_curve, table, "hill"))}
    extended = extend_model(lambda added: build_curve(table, name, added) if added else leader)
    if extended.extensions:
        models = rank_shapes(table, extended.extensions)
    minimum = max(map(_score_model, models.values())) - THRESHOLDS.max_screening_gap
    names = [name for name, model in models.items() if _score_model(model) >= minimum]
    has_random_curves = extended.unit_columns != ["group"]
    is_costly = has_random_curves or extended.is_large
    limit = THRESHOLDS.max_costly_shape_count if is_costly else THRESHOLDS.max_shape_count
    return {name: models[name] for name in names[:limit]}


def answering(table: Table, fits: dict[str, Fit]) -> list[str]:
    """Choose the fits to average: the shape that was named, or all that the data cannot rule out.

    Parameters
    ----------
    table, fits
        The points, and the result of `fit_all`.

    Returns
    -------
    list of str
        Their names, the simplest first; empty if none is usable.
    """
    if table.shape:
        return [table.shape] if fits[table.shape].usable else []
    return filter_by_elpd(fits)


def fit(
    table: Table,
    name: str,
    *,
    growth: tuple[float, float] = GROWTH_PRIOR,
    added: tuple[Extension, ...] = (),
    effort: Effort = EFFORT,
    without: np.ndarray | None = None,
) -> Fit:
    """Fit one shape.

    Parameters
    ----------
    table, effort
        The points, and the sampler's settings.
    name
        The shape, as for the option ``shape``.
    growth
        The prior mean and sd of the log odds of the share of the noise's variance that grows with
        the mean. For noise that is known to be constant, give (-12, 0.01).
    added
        Extensions, as in the ``settings`` of a `Fit`.
    without
        Marks rows that are predicted, but left out of the likelihood.

    Returns
    -------
    Fit
    """
    return fitting.fit_model(
        build_curve(table, name, added, growth=growth, without=without), effort
    )
