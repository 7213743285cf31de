"""Sample a model, predict its rows, score it and derive its estimands."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import xarray as xr

from ..diagnostics import Diagnosis
from . import design, estimates, sampling
from .checks import Replicates
from .estimates import Quantities
from .models.spec import ModelSpec
from .residuals import Residuals, compute_residuals
from .sampling import EFFORT, Effort, Posterior
from .selection import compute_loo
from .thresholds import THRESHOLDS

if TYPE_CHECKING:
    import arviz_stats

__all__ = ["EFFORT", "Effort", "Fit"]


@dataclass(frozen=True)
class Fit:
    """One model fitted to a table.

    Attributes
    ----------
    model
        Its terms and priors.
    posterior, idata
        Its draws with how they were made, and those draws as ArviZ arranges them.
    thin
        The next two are kept for one draw in this many of each chain.
    replicates, log_lik
        With a row for each of those draws: a replicate of the table, and each row's log likelihood.
    estimands
        Draws of all that is derived from the parameters, the fitted lines included.
    line
        The fitted ``mean``, ``lower`` and ``upper`` along ``x`` for each ``group`` and any ``by``.
    details
        What ``summary.json`` lists of this model's own estimates.
    """

    model: ModelSpec
    posterior: Posterior
    idata: xr.DataTree
    thin: int
    replicates: Replicates
    log_lik: np.ndarray
    loo: "arviz_stats.ELPDData"
    estimands: Quantities
    line: pl.DataFrame
    details: dict[str, Any]

    @property
    def label(self) -> str:
        """The model's name in words."""
        return self.model.kind.label

    @property
    def size(self) -> int:
        """Its complexity; of two that predict alike, the smaller wins."""
        return self.model.kind.size

    @property
    def stand_in(self) -> str:
        """The name of a model that answers for this one, if its own intervals may be too narrow."""
        return getattr(self.model.kind, "stand_in", "")

    @property
    def names(self) -> dict[str, str]:
        """What people call its quantities, such as Km."""
        return getattr(self.model.kind, "names", {})

    @property
    def weight(self) -> float:
        """Its prior weight in model averaging."""
        return getattr(self.model.kind, "weight", 1)

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that fit it again."""
        return self.model.settings | {"effort": self.posterior.effort}

    @property
    def diagnosis(self) -> Diagnosis:
        """The worst value of each of the sampler's diagnostics."""
        return self.posterior.diagnosis

    @property
    def y_rep(self) -> np.ndarray:
        """A replicate of the response in each row."""
        return self.replicates.y_rep

    @property
    def residuals(self) -> Residuals:
        """Those of the table and of the replicates, for the checks."""
        return self.replicates.residuals

    @property
    def quantities(self) -> Quantities:
        """Draws of what a report may answer."""
        reported = self.model.table.outcome.estimands
        return {key: value for key, value in self.estimands.items() if key.quantity in reported}

    @property
    def ess(self) -> float:
        """The least effective sample size, of bulk and tail."""
        return min(self.diagnosis.ess_bulk, self.diagnosis.ess_tail)

    @property
    def usable(self) -> bool:
        """Whether the sampler passed its checks, or came near enough for a wider interval to do."""
        return self.posterior.is_usable


def fit_model(model: ModelSpec, effort: Effort) -> Fit:
    """Sample a model's posterior, with less effort if it is large, and score it."""
    return score_posterior(model, sampling.sample_posterior(model, effort.scale_to(model)))


def score_posterior(model: ModelSpec, posterior: Posterior) -> Fit:
    """Predict every row from some draws, and derive the estimands."""
    draws, effort = posterior.draws, posterior.effort
    y = design.standard(model.table)["y"].to_numpy()
    # A long file is predicted with fewer draws, to bound the memory
    thin = max(1, round(effort.chains * effort.draws / np.clip(2e6 / len(y), 250, 2000)))
    thinned = {name: thin_draws(values, effort, thin) for name, values in draws.items()}
    with np.errstate(all="ignore"):  # the draws of a fit that failed may overflow
        predictions = model.predict(thinned, y, np.random.default_rng(effort.seed))
        estimands = model.compute_estimands(draws)
    named = {name: estimands[key].draws for name, key in model.name_parameters(estimands).items()}
    labels = design.list_labels(model.rows, [extension.level for extension in model.extensions])
    expected, y_rep, log_lik, conditional = predictions
    residuals = compute_residuals(y, y_rep, expected, conditional)
    keys = model.list_summarized(estimands)
    bounds = {key: estimates.compute_bounds([estimands[key]]) for key in keys}
    return Fit(
        model=model,
        posterior=posterior,
        idata=sampling.build_tree(model, posterior, named),
        thin=thin,
        replicates=Replicates(model.table, y_rep, residuals, labels),
        log_lik=log_lik,
        loo=compute_loo(log_lik),
        estimands=estimands,
        **model.summarize(estimands, bounds),
    )


def thin_draws(draws: np.ndarray, effort: Effort, thin: int) -> np.ndarray:
    """Of stacked draws, keep every ``thin``-th of each chain."""
    return draws[np.arange(len(draws)) % effort.draws % thin == 0]


def fit_concurrently(fit: Callable[[str], Fit], names: Iterable[str]) -> dict[str, Fit]:
    """Fit some models two at a time, so that one is sampled while the other is scored."""
    names, executor = list(names), ThreadPoolExecutor(2)
    try:
        return dict(zip(names, executor.map(fit, names), strict=True))
    finally:
        executor.shutdown(cancel_futures=True)


def refit_unconverged(fits: dict[str, Fit], answering: list[str]) -> dict[str, Fit]:
    """Run again, with more effort, a fit that failed a sampler check and would decide the answers."""
    highest = max((fit.loo.elpd for fit in fits.values() if fit.usable), default=-np.inf)
    leader = max(answering or fits, key=lambda name: fits[name].loo.elpd)

    def needs_refit(name: str) -> bool:
        fit = fits[name]
        if fit.diagnosis.ok or fit.posterior.method != "nuts":
            return False
        if fit.usable:
            work = fit.model.cost * fit.posterior.sample_stats["n_steps"].mean()
            return name == leader and work < THRESHOLDS.max_refit_work
        return fit.loo.elpd > highest + THRESHOLDS.max_elpd_gap / 2 and (
            name == leader or bool(answering)
        )

    def refit(name: str) -> Fit:
        model, effort = fits[name].model, fits[name].posterior.effort
        return score_posterior(model, sampling.run_nuts(model, effort.after(fits[name])))

    return fits | fit_concurrently(refit, filter(needs_refit, fits))
