"""Extend a model by forward selection, with score tests on its Laplace approximation.

Each candidate is a set of random effects, or a kind of noise. Its test asks whether the residuals
vary more in its directions than residuals that are simulated from the model. Like an efficient
score test, it allows for the variances that the model has already estimated.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

from .. import design
from ..findings import Extension
from ..reading.factors import is_evenly_filled
from ..thresholds import THRESHOLDS
from .effects import Term, build_term_matrix
from .spec import ModelSpec

_SIMULATION_COUNT = 400
_MIN_ALPHA = 1 / _SIMULATION_COUNT


class TestResult(NamedTuple):
    """A candidate with its p-value, the level that this must be below, and its strength."""

    extension: Extension
    alpha: float
    z_score: float


def extend_model[Model: ModelSpec](
    build_model: Callable[[tuple[Extension, ...]], Model], added: tuple[Extension, ...] = ()
) -> Model:
    """Add the extension with the strongest evidence and fit again, until none is significant."""
    model = build_model(added)
    while len(model.extensions) < THRESHOLDS.max_extension_count:
        results = [r for r in run_score_tests(model) if (r.extension.p_value or 0) < r.alpha]
        if not results:
            break
        strongest = max(results, key=lambda result: result.z_score)
        # The data can hardly tell apart rival accounts of one column, such as a bend and shifts
        minimum = THRESHOLDS.min_rival_strength * strongest.z_score
        level = strongest.extension.level
        rivals = [r for r in results if r.extension.level == level and r.z_score >= minimum]
        chosen = rivals if level == ("x",) and rivals else [strongest]
        model = build_model((*model.extensions, *(result.extension for result in chosen)))
    return model


def run_score_tests(model: ModelSpec) -> Iterator[TestResult]:
    """Test every extension that the design allows and the model lacks."""
    tester, added = ScoreTester(model), {extension[:3] for extension in model.extensions}
    for extension, terms in model.list_extensions():
        if extension[:3] in added:
            continue
        alpha = model.choose_alpha(extension)
        if extension.p_value is not None:
            # The model has tested a fact about the design, which comes before all that it explains
            p_value, z_score, alpha = extension.p_value, np.inf, THRESHOLDS.label_alpha
        elif extension.code == "spread":
            p_value, z_score = tester.test_variances()
        elif terms:
            p_value, z_score = tester.test_terms(terms)
        else:
            p_value, z_score = tester.test_autocorrelation()
        if extension.group:
            alpha /= model.rows["group"].n_unique()
        yield TestResult(extension._replace(p_value=p_value), max(alpha, _MIN_ALPHA), z_score)
    yield from _test_labels(model, tester)


def _test_labels(model: ModelSpec, tester: "ScoreTester") -> Iterator[TestResult]:
    """Test each unused label at each level at which it may define clusters."""
    rows, labels = model.rows, model.table.labels
    known = [term.by for term in model.effects.terms]
    for values in labels:
        column = design.LABEL_PREFIX + values.name
        ranks = None
        if values.dtype.is_float() and not is_evenly_filled(values.drop_nulls()):
            # A second measurement follows the response smoothly, and a label does not
            ranks = values.rank().fill_null(strategy="mean").to_numpy()
            if abs(tester.correlate_residuals(ranks)) > THRESHOLDS.max_label_correlation:
                continue
        levels = design.list_cluster_levels(rows, [column], known)
        for level in levels:
            if rows.n_unique(["treatment", *level]) == rows.n_unique(["treatment", "y", *level]):
                continue  # it copies the response
            p_value, z_score = tester.test_terms(model.build_cluster_terms(level), ranks)
            alpha = max(THRESHOLDS.label_alpha / labels.width / len(levels), _MIN_ALPHA)
            if ranks is None and _is_experimental_unit(rows, level):
                alpha = THRESHOLDS.unit_label_alpha
            yield TestResult(Extension("samples", level, p_value=p_value), alpha, z_score)


def _is_experimental_unit(rows: pl.DataFrame, level: design.Level) -> bool:
    """Test whether clusters are replicates of the treatments, with labels that cannot be chance.

    Each lies in one group, and either has its own label or contains whole samples.
    """
    samples = design.list_sample_columns(rows)
    counts = rows.group_by("treatment").agg(count=pl.struct(level).n_unique())["count"].to_numpy()
    is_in_one_group = rows.n_unique(level) == rows.n_unique(list({*level, "group"}))
    if "x" in level or not is_in_one_group or counts.min() < THRESHOLDS.min_units:
        return False
    if samples:
        return design.contains_samples(rows, level[0])
    return len(level) == 1 and rows["group"].n_unique() > 1


class ScoreTester:
    """A model's standardized residuals, in the first column, and simulated ones in the others."""

    def __init__(self, model: ModelSpec) -> None:
        self.model, laplace = model, model.laplace
        jacobian, prior_sd = laplace.jacobian, laplace.prior_sd[:, None]
        sd_id, rng = model.effects.table["sd_id"].to_numpy(), np.random.default_rng(0)
        is_informative = (abs(jacobian).sum(axis=1) > 1e-6)[:, None]
        effects = prior_sd * rng.normal(size=(len(sd_id), _SIMULATION_COUNT)) * (sd_id > 0)[:, None]
        noise = rng.standard_normal((jacobian.shape[0], _SIMULATION_COUNT)) * is_informative
        observed = laplace.linearization.residuals + jacobian @ laplace.mode
        responses = np.column_stack([observed, noise + jacobian @ effects])
        fitted_effects = laplace.multiply_by_covariance(jacobian.T @ responses)
        residuals = responses - jacobian @ fitted_effects

        # The statistics are shares of the whole sum of squares, and so are free of its scale
        squares = _sum_by_index((fitted_effects / prior_sd) ** 2, sd_id)[1:]
        total = np.sum(residuals**2, axis=0) + squares.sum(axis=0) + 1e-300
        self.residuals = residuals / np.sqrt(total)
        self.nuisance = np.column_stack([np.ones(len(total)), *(squares / total)])

    def test_terms(self, terms: list[Term], ranks: np.ndarray | None = None) -> tuple[float, float]:
        """Test the variance of some terms, beyond any smooth trend in ``ranks``."""
        rows, derivatives = self.model.rows, self.model.laplace.linearization.derivatives
        trends = None if ranks is None else np.vander((ranks - ranks.mean()) / ranks.std(), 4)
        statistics: dict[str, Any] = {}
        for term in terms:
            derivative, residuals = derivatives[term.predictor], self.residuals
            if trends is not None:
                basis = np.linalg.qr(derivative @ trends)[0]
                residuals = residuals - basis @ (basis.T @ residuals)
            scores = (derivative @ build_term_matrix(term, rows)).T @ residuals
            component = f"{term.predictor}: {term.sd_name}"
            statistics[component] = statistics.get(component, 0) + np.sum(scores**2, axis=0)
        return _compute_p_value(self._compute_z_scores(list(statistics.values())).max(axis=0))

    def correlate_residuals(self, ranks: np.ndarray) -> float:
        """Give the rank correlation of some values with the residuals, within treatments."""
        frame = self.model.rows.select("treatment").with_columns(
            value=ranks, residual=pl.Series(self.residuals[: len(ranks), 0]).rank()
        )
        columns = pl.col("value", "residual")
        return frame.select(columns - columns.mean().over("treatment")).corr()[0, 1]

    def test_variances(self) -> tuple[float, float]:
        """Test whether the treatments' residuals have one variance."""
        level = self.model.rows["treatment"].rank("dense").to_numpy() - 1
        squares = _sum_by_index(self.residuals[: len(level)] ** 2, level)
        z_scores = self._compute_z_scores(np.log(squares + 1e-12))
        p_value, _ = _compute_p_value(np.sum(z_scores**2, axis=0))
        return p_value, np.sqrt(max(np.sum(z_scores[:, 0] ** 2 - 1), 0))

    def test_autocorrelation(self) -> tuple[float, float]:
        """Test whether each residual resembles the one before it in its series."""
        previous, residuals = design.index_previous(self.model.rows), self.residuals
        products = residuals[: len(previous)] * residuals[previous]
        return _compute_p_value(self._compute_z_scores([products[previous >= 0].sum(axis=0)])[0])

    def _compute_z_scores(self, statistics: Any) -> np.ndarray:
        """Give each statistic's z-scores, about its regression on the nuisance statistics."""
        statistics = np.transpose(statistics)
        coefficients = np.linalg.lstsq(self.nuisance[1:], statistics[1:])[0]
        errors = statistics - self.nuisance @ coefficients
        # A direction that the model has already leaves only rounding error
        return (errors / (errors[1:].std(axis=0) + 0.01 * statistics[1:].std(axis=0) + 1e-12)).T


def _compute_p_value(statistic: np.ndarray) -> tuple[float, float]:
    """Give the p-value of the first element among the others, and that element."""
    exceedance_count = np.sum(statistic[1:] >= statistic[0])
    return float((exceedance_count + 0.5) / len(statistic)), float(statistic[0])


def _sum_by_index(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Add up the rows of ``values`` that have each index."""
    return scipy.sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index))))) @ values
