"""The sampler diagnostics that follow every fit."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

MAX_RHAT = 1.01
# From one chain R-hat is so noisy that half of all converged fits would exceed 1.01
MAX_RHAT_ONE_CHAIN = 1.05
MIN_ESS_PER_CHAIN = 100
MIN_EBFMI = 0.3


@dataclass(frozen=True)
class Diagnosis:
    """The worst value of each diagnostic, over all parameters and chains.

    ``ebfmi`` is infinite for a run that only simulates, and so has no Hamiltonian trajectories.
    """

    chains: int
    rhat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    at_max_depth: int
    ebfmi: float
    not_finite: tuple[str, ...]
    meant_to_fail: bool = False
    max_rhat: float = MAX_RHAT
    max_divergences: int = 0

    @property
    def problems(self) -> list[str]:
        """A message for each failed check; a diagnostic that is NaN fails."""
        min_ess = MIN_ESS_PER_CHAIN * self.chains
        max_rhat = self.max_rhat if self.chains > 1 else MAX_RHAT_ONE_CHAIN
        passed = {
            f"R-hat is not below {max_rhat}": self.rhat < max_rhat,
            f"bulk ESS is below {min_ess}": self.ess_bulk >= min_ess,
            f"tail ESS is below {min_ess}": self.ess_tail >= min_ess,
            "some transitions diverged": self.divergences <= self.max_divergences,
            "some trajectories were cut off at the maximum tree depth": self.at_max_depth
            <= self.max_divergences,
            f"E-BFMI is below {MIN_EBFMI}": self.ebfmi >= MIN_EBFMI,
            f"some draws of {', '.join(self.not_finite)} are not finite": not self.not_finite,
        }
        return [problem for problem, ok in passed.items() if not ok]

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    def __repr__(self) -> str:
        intended = ", as this example intends" if self.meant_to_fail else ""
        problems = "; ".join(self.problems)
        failure_message = f"Sampler checks FAILED{intended}: {problems}. Do not trust these draws."
        trajectory_summary = (
            f"{self.divergences} divergences · {self.at_max_depth} at maximum tree depth · "
            f"smallest E-BFMI {self.ebfmi:.2f}"
        )
        return (
            f"{'Sampler checks passed.' if self.ok else failure_message}\n"
            f"Largest R-hat {self.rhat:.3f} · smallest ESS {self.ess_bulk:,.0f} bulk, "
            f"{self.ess_tail:,.0f} tail · "
            f"{'no parameter was sampled' if self.ebfmi == np.inf else trajectory_summary}"
        )


def diagnose(
    idata: xr.DataTree,
    var_names: list[str] | None = None,
    *,
    meant_to_fail: bool = False,
    max_treedepth: int = 10,
) -> Diagnosis:
    """Check R-hat, effective sample sizes, divergences, tree depth and E-BFMI.

    Parameters
    ----------
    idata : xarray.DataTree
        A fit, from ``az.from_cmdstanpy``. Saved warm-up is ignored. Only saved draws are checked,
        so thinning can hide a divergence.
    var_names : list of str, optional
        The variables whose R-hat and ESS are checked; by default, all those in the posterior.
    meant_to_fail : bool
        True if the fit is an example that is expected to fail.
    max_treedepth : int
        The sampler's setting, if you changed it; ArviZ keeps no record of it.

    Returns
    -------
    Diagnosis
        Displays as a short summary. Its ``ok`` and ``problems`` are for use in code.
    """
    posterior, stats = idata["posterior"].to_dataset(), idata["sample_stats"].to_dataset()
    chain_count, draw_count = posterior.sizes["chain"], posterior.sizes["draw"]
    if draw_count == 0:
        raise ValueError("idata has no draws after warm-up; sample with iter_sampling above 0.")
    # Chains × draws × every element of every variable
    values = np.concatenate(
        [
            posterior[name].values.reshape(chain_count, draw_count, -1)
            for name in var_names or posterior
        ],
        axis=-1,
    )
    # Constants have no R-hat and are dropped, unless all are constant, which must fail
    is_varying = np.ptp(values, axis=(0, 1)) != 0
    values = values[..., is_varying] if is_varying.any() else values
    if chain_count == 1:  # R-hat needs two chains, so split a single chain in half
        values = np.stack(np.split(values[0, : draw_count // 2 * 2], 2))
    import arviz_stats  # late, so that the report command imports it while Stan samples

    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):
        divergences, at_max_depth, ebfmi = _summarize_trajectories(stats, draw_count, max_treedepth)
        return Diagnosis(
            chains=chain_count,
            rhat=float(np.max(arviz_stats.rhat(values, **axes))),
            ess_bulk=float(np.min(arviz_stats.ess(values, method="bulk", **axes))),
            ess_tail=float(
                np.min(arviz_stats.ess(values, method="tail", prob=(0.05, 0.95), **axes))
            ),
            divergences=divergences,
            at_max_depth=at_max_depth,
            ebfmi=ebfmi,
            not_finite=tuple(
                str(name)
                for group in ("posterior", "posterior_predictive", "log_likelihood")
                if group in idata
                for name, variable in idata[group].data_vars.items()
                if not np.isfinite(variable.values).all()
            ),
            meant_to_fail=meant_to_fail,
        )


def _summarize_trajectories(
    stats: xr.Dataset, draw_count: int, max_treedepth: int
) -> tuple[int, int, float]:
    """Return the divergence count, the count at ``max_treedepth``, and the minimum E-BFMI."""
    import arviz_stats

    # With fixed_param=True Stan records no energy, and with no parameters it records zeros
    if "energy" not in stats or not stats["energy"].values.any():
        return 0, 0, np.inf
    # ArviZ takes saved warm-up out of the posterior, but leaves it at the start of these
    diverging, n_steps, energy = (
        stats[name].values[:, -draw_count:] for name in ("diverging", "n_steps", "energy")
    )
    return (
        int(diverging.sum()),
        int(np.sum(n_steps >= 2**max_treedepth - 1)),  # 1 + 2 + 4 + ... leapfrog steps
        float(np.min(arviz_stats.bfmi(energy))) if draw_count > 1 else np.nan,
    )
