"""What is done about each fault of the fit that would answer: its answers are widened, or withheld."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import checks, design, outliers
from .estimates import TAIL, Quantities
from .findings import Extension, Finding
from .fitting import Fit
from .models import curve_findings
from .models.curve_spec import CurveSpec
from .thresholds import THRESHOLDS
from .widening import AddedVariance

#: Extensions that rest on a guess about the design. With clear evidence, answers are approximate.
_GUESSES = ("samples", "running_totals", "exposure")
_SOURCE_COLUMNS = {"log_x": "x", "centred_log_per": "per"}


@dataclass(frozen=True)
class Remedy:
    """A finding, the variance that it adds, and other fits' estimands for intervals to cover."""

    finding: Finding
    added_variance: AddedVariance | None = None
    cover: list[Quantities] = field(default_factory=list)


def find_remedies(
    fit: Fit, p_values: dict[str, float], fit_again: Callable[..., Fit]
) -> Iterator[Remedy]:
    """Go through what ``fit`` added, and then its faults, whose checks gave ``p_values``."""
    model = fit.model
    yield from (Remedy(_describe_extension(fit, extension)) for extension in model.extensions)
    if fit.posterior.failed_groups:
        yield Remedy(Finding("sampler", "withheld", groups=fit.posterior.failed_groups))
    failed = {code: p_value for code, p_value in p_values.items() if checks.fails(code, p_value)}
    if isinstance(model, CurveSpec):
        yield from map(Remedy, curve_findings.list_findings(model, fit.estimands))
        yield from _check_negative_limits(fit)
    if "samples" in failed:
        yield from _remedy_clustering(fit, failed.pop("samples"))
    if "bend" in failed:
        columns = (design.get_column_name(model.table, "x"),)
        finding = Finding("bend", "widened", failed.pop("bend"), columns)
        yield Remedy(finding, fit.replicates.lack_of_fit.compute_added_variance)
    for finding, estimands in outliers.find_influential_outliers(fit, fit_again):
        yield Remedy(finding, cover=[estimands])
    # The sandwich estimate: each answer's variance from the residuals as they are
    excess = fit.residuals.observed**2 - np.mean(fit.residuals.replicated**2, axis=0)
    for index, (code, p_value) in enumerate(failed.items()):
        sandwich = None if index else lambda influence: (influence**2 @ excess).clip(0)
        cover = []
        if code == "skewness" and (name := getattr(model.kind, "skewed_stand_in", "")):
            cover = [fit_again(model.table, **fit.settings | {"name": name}).estimands]
        yield Remedy(Finding(code, "widened", p_value), sandwich, cover)


def find_sampler_remedies(pool: list[Fit], weights: list[float]) -> Iterator[Remedy]:
    """Widen for the Monte Carlo error of any fit that narrowly failed, if it adds to an interval."""
    for fit, weight in zip(pool, weights, strict=True):
        variance = weight * fit.posterior.monte_carlo_variance
        if not fit.diagnosis.ok and (len(pool) == 1 or variance > THRESHOLDS.min_added_variance):
            finding = Finding("sampler", "widened", models=(fit.settings["name"],))
            yield Remedy(finding, lambda influence, share=variance: np.full(len(influence), share))  # type: ignore[misc]


def _describe_extension(fit: Fit, extension: Extension) -> Finding:
    table, level = fit.model.table, extension.level
    if extension.code == "samples":
        level = level[:1]
    columns = tuple(design.get_column_name(table, _SOURCE_COLUMNS.get(c, c)) for c in level)
    is_guess = extension.code in _GUESSES and (extension.p_value or 0) < THRESHOLDS.label_alpha
    if extension.code in curve_findings.MISFIT_CODES and isinstance(fit.model, CurveSpec):
        is_guess = (extension.p_value or 0) < THRESHOLDS.lack_of_fit_alpha
    action: Any = "widened" if is_guess else "added"
    code = "unnamed_samples" if extension.code == "samples" else extension.code
    groups = (extension.group,) if extension.group else ()
    return Finding(code, action, extension.p_value, columns, groups)


def _remedy_clustering(fit: Fit, p_value: float) -> Iterator[Remedy]:
    """Widen by the excess variance that the samples still have."""
    results = fit.replicates.clustering
    for column, result in results.items():
        if checks.fails("samples", len(results) * result.p_value):
            finding = Finding(
                "samples", "widened", p_value, (design.get_column_name(fit.model.table, column),)
            )
            yield Remedy(finding, result.compute_added_variance)


def _check_negative_limits(fit: Fit) -> Iterator[Remedy]:
    """Where positive data give a negative start or plateau, cover the fit that holds it at zero.

    Each estimand is moved along its regression on those limits, over the draws.
    """
    negative = {
        key: quantity.draws
        for key, quantity in fit.quantities.items()
        if key.quantity in ("start", "plateau") and np.mean(quantity.draws < 0) > 1 - TAIL
    }
    if negative and (fit.replicates.frame["y"] > 0).all():
        limits = np.transpose(list(negative.values()))
        inverse = np.linalg.pinv(limits - limits.mean(axis=0))
        constrained = {
            key: dataclasses.replace(q, draws=(q.draws - limits @ (inverse @ q.draws)).round(12))
            for key, q in fit.estimands.items()
        }
        groups = tuple(dict.fromkeys(key.group for key in negative))
        yield Remedy(Finding("negative_limit", "widened", groups=groups), cover=[constrained])
