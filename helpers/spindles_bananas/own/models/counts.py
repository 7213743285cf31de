"""Choose among the families of a GLMM, for counts, measurements or proportions."""

import functools

import numpy as np

from .. import design, fitting, sampling
from ..findings import Extension
from ..fitting import EFFORT, Effort, Fit
from ..reading import Table
from ..selection import filter_by_elpd
from ..thresholds import THRESHOLDS
from ..validation import validate_design
from .extensions import extend_model
from .families import FAMILIES
from .glmm import GlmmSpec, build_glmm


def fit_all(table: Table, effort: Effort = EFFORT) -> dict[str, Fit]:
    """Fit the outcome's families, each with the further terms that the data ask for.

    Parameters
    ----------
    table, effort
        The data, and the sampler's settings.

    Returns
    -------
    dict
        A `Fit` for each family: for counts all three, and otherwise those that might answer.
    """
    validate_design(table)
    models = _screen_families(table)
    contenders = _list_contenders(models)
    fits_every_family = table.outcome.lists_every_family and effort.fits_every_family
    if fits_every_family:
        added = models[contenders[0]].extensions
        names = [name for name in table.outcome.families if name not in models]
        models |= {name: build_glmm(table, name, added=added) for name in names}

    def fit_family(name: str) -> Fit:
        model = models[name]
        if name in contenders or not models[contenders[0]].is_large:
            return fitting.fit_model(model, effort)
        return fitting.score_posterior(model, sampling.draw_from_laplace(model, effort))

    names = list(table.outcome.families) if fits_every_family else contenders
    fits = fitting.fit_concurrently(fit_family, names)
    candidates = {name: fits[name] for name in contenders}
    return fits | fitting.refit_unconverged(candidates, answering(table, fits))


def _list_eligible_families(table: Table) -> list[str]:
    """Name the families that can give the answers; not one whose stand-in can."""
    rows = design.standard(table)
    y, total = rows["y"].to_numpy(), rows.get_column("total", default=None)
    trials = np.ones(1) if total is None else total.to_numpy()
    names = [name for name in table.outcome.families if FAMILIES[name].accepts(y, trials)]
    return [name for name in names if FAMILIES[name].stand_in not in names]


def _screen_families(table: Table) -> dict[str, GlmmSpec]:
    """Extend the simplest family, and then any other that does better with the same terms."""
    first, *others = _list_eligible_families(table)
    models = {first: extend_model(functools.partial(build_glmm, table, first))}
    inherited = models[first].extensions
    labels = tuple(e for e in inherited if e.code == "samples")
    for name in others:
        models[name] = build_glmm(table, name, inherited)
        leader = max(model.approximate_elpd for model in models.values())
        if models[name].approximate_elpd > leader - THRESHOLDS.max_elpd_gap / 2:
            # What one link or variance needs, another may not
            models[name] = extend_model(functools.partial(build_glmm, table, name), labels)
    return models


def _list_contenders(models: dict[str, GlmmSpec]) -> list[str]:
    """Name the families between which LOO must decide, by their approximate elpds.

    A family is left out if it is far behind, or not clearly ahead of a simpler one.
    """
    elpds = {name: m.approximate_elpd for name, m in models.items()}
    names = sorted(models, key=lambda name: (models[name].kind.size, -elpds[name]))
    contenders: list[str] = []
    for name in names:
        is_far_behind = elpds[name] < max(elpds.values()) - THRESHOLDS.max_screening_gap
        margins = [elpds[name] - elpds[simpler] for simpler in contenders]
        if not is_far_behind and all(margin > THRESHOLDS.max_elpd_gap / 2 for margin in margins):
            contenders.append(name)
    return contenders


def answering(table: Table, fits: dict[str, Fit]) -> list[str]:
    """Choose the simplest fit that can answer and predicts about as well as any.

    Parameters
    ----------
    table, fits
        The data, and the result of `fit_all`.

    Returns
    -------
    list of str
        The name of that one fit; empty if none is usable.
    """
    eligible = _list_eligible_families(table)
    return filter_by_elpd({name: fits[name] for name in eligible if name in fits})[:1]


def fit(
    table: Table,
    name: str,
    *,
    bent: bool = False,
    uneven: bool = False,
    added: tuple[Extension, ...] = (),
    effort: Effort = EFFORT,
    without: np.ndarray | None = None,
) -> Fit:
    """Fit one family.

    Parameters
    ----------
    table, effort
        The data, and the sampler's settings.
    name
        For counts, ``"poisson"``, ``"negative_binomial"`` or ``"hurdle"``.
    bent, uneven
        Whether the trend may be nonlinear, and whether each group has its own dispersion.
    added
        Other extensions, as in the ``settings`` of a `Fit`.
    without
        Marks rows that are predicted, but left out of the likelihood.

    Returns
    -------
    Fit
    """
    if bent:
        added += (Extension("bend", ("x",)),)
    if uneven:
        added += (Extension("spread", design.list_factors(table.frame)),)
    model = build_glmm(table, name, added=added, without=without)
    return fitting.fit_model(model, effort)
