"""The GLMM's families. A new one takes a record here and its likelihood in ``glmm_fast.stan``.

Every family has one dispersion ``d``. For counts and proportions it is 1/√φ, and zero means none.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import betaln, expit, gammaln, log_expit, xlogy

from ... import counts

STUDENT_DF = 4


@dataclass(frozen=True)
class Predictor:
    """A linear predictor.

    Attributes
    ----------
    centre, offset
        The centre of its intercepts' prior, and what the exposure or the dose adds to it.
    compute_factor
        Its factor in the expected response, from its values and the dispersion.
    link
        ``"identity"`` or ``"log"`` if that factor is linear or exponential, and so is averaged in
        closed form.
    prior_sd
        That of each treatment's intercept and slope.
    sample_prior_sd
        About how much it is expected to differ between samples; None to take that from the data.
    is_constant
        Whether it has only an intercept for each treatment.
    """

    name: str
    centre: pl.Expr
    offset: pl.Expr
    compute_factor: Callable[[np.ndarray, np.ndarray], np.ndarray]
    link: Literal["identity", "log", "other"] = "other"
    prior_sd: float = 3
    sample_prior_sd: float | None = 0.5
    is_constant: bool = False


@dataclass(frozen=True)
class Family:
    """A distribution of the response.

    Attributes
    ----------
    formula
        Completes "Each row's count …" in the methods.
    stan_id
        Its number in the Stan program.
    compute_log_lik, simulate
        Take the responses, or a random generator, and then the numbers of trials, the dispersion
        and the predictors' values.
    size
        Its rank in complexity; of two that predict alike, the smaller wins.
    dispersion_prior_sd
        The sd of its half-normal prior or, if the family ``is_continuous``, of its log's; zero if
        it has no dispersion.
    compute_information
        The Fisher information in the first predictor, where the log likelihood's curvature would be
        too erratic to use; from the numbers of trials, the dispersion and the predictors' values.
    accepts
        Whether it can give the answers for some responses and numbers of trials.
    stand_in
        The family that answers in its place.
    skewed_stand_in
        If its centre is not the mean of skewed values, a family whose centre is.
    is_hurdle
        Whether it is a hurdle of counts. Its dispersion may then change with time, and its rate
        with the exposure.
    sums_logs
        Whether its sufficient statistics are those of the responses' logs.
    has_sufficient_statistics
        Whether Stan needs only sums over the rows that have the same predictors.
    """

    label: str
    formula: str
    stan_id: int
    predictors: tuple[Predictor, ...]
    compute_log_lik: Callable[..., np.ndarray]
    simulate: Callable[..., np.ndarray]
    size: int
    dispersion_prior_sd: float = 1
    compute_information: Callable[..., np.ndarray] | None = None
    accepts: Callable[[np.ndarray, np.ndarray], Any] = lambda y, total: True
    is_hurdle: bool = False
    is_continuous: bool = False
    has_sufficient_statistics: bool = True
    sums_logs: bool = False
    stand_in: str = ""
    skewed_stand_in: str = ""


def compute_phi(dispersion: np.ndarray, floor: float = 1e-12) -> np.ndarray:
    """Give φ, which the ``floor`` keeps finite, as it does in Stan."""
    return 1 / (dispersion**2 + floor)


def compute_normal_log_density(y: Any, mean: Any, sd: Any) -> np.ndarray:
    """Give ``scipy.stats.norm.logpdf``, without the time that its module takes to import."""
    return -(((y - mean) / sd) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sd)


def _compute_student_log_density(y: Any, total: Any, d: Any, eta: Any) -> np.ndarray:
    constant = -np.log(STUDENT_DF) / 2 - betaln(STUDENT_DF / 2, 1 / 2)
    return constant - np.log(d) - (STUDENT_DF + 1) / 2 * np.log1p(((y - eta) / d) ** 2 / STUDENT_DF)


def _compute_gamma_log_density(y: Any, total: Any, d: Any, eta: Any) -> np.ndarray:
    shape = d**-2.0
    log_rate = np.log(shape) - eta
    return shape * log_rate - gammaln(shape) + xlogy(shape - 1, y) - y * np.exp(log_rate)


def _simulate_gamma(rng: np.random.Generator, total: Any, d: Any, eta: Any) -> np.ndarray:
    return rng.gamma(d**-2.0, d**2 * np.exp(eta))


def _compute_hurdle_gamma_log_density(
    y: Any, total: Any, d: Any, eta: Any, odds: Any
) -> np.ndarray:
    """A zero stands for anything below the least positive value, so that it too has a density."""
    at_zero = log_expit(odds) - np.log(y[y > 0].min())
    positive = log_expit(-odds) + _compute_gamma_log_density(np.where(y > 0, y, 1), total, d, eta)
    return np.where(y > 0, positive, at_zero)


def _compute_log_choose(y: Any, total: Any) -> np.ndarray:
    return -np.log1p(total) - betaln(y + 1, total - y + 1)


def _compute_beta_shapes(d: Any, eta: Any) -> tuple[np.ndarray, np.ndarray]:
    phi, eta = compute_phi(d, 1e-7), np.clip(eta, -35, 35)
    return phi * expit(eta), phi * expit(-eta)


def _compute_beta_binomial_log_mass(y: Any, total: Any, d: Any, eta: Any) -> np.ndarray:
    a, b = _compute_beta_shapes(d, eta)
    return _compute_log_choose(y, total) + betaln(y + a, total - y + b) - betaln(a, b)


def add_background(family: Family) -> Family:
    """Let a share of the trials succeed whatever the dose, as in Abbott's formula."""

    def combine_log_odds(eta: Any, background: Any) -> np.ndarray:
        return np.logaddexp(background, eta + np.logaddexp(0, background))

    def wrap_function(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        return lambda *values: function(*values[:-2], combine_log_odds(*values[-2:]))

    return replace(
        family,
        predictors=(*family.predictors, _BACKGROUND),
        compute_log_lik=wrap_function(family.compute_log_lik),
        simulate=wrap_function(family.simulate),
        compute_information=lambda total, d, eta, background: (
            _compute_binomial_information(total, d, combine_log_odds(eta, background))
            * expit(eta + np.logaddexp(0, background) - background) ** 2
        ),
    )


def _compute_binomial_information(total: Any, d: Any, eta: Any) -> np.ndarray:
    return total * expit(eta) * expit(-eta) / (1 + (total - 1) * d**2 / (1 + d**2))


_Y, _LOG_PER, _NO_OFFSET = pl.col("y"), pl.col("per").log(), pl.lit(0.0)
_LOG_RATE = ((_Y.sum() + 0.5) / pl.col("per").sum()).log().over("treatment")
_LOG_MU = Predictor("log mu", _LOG_RATE, _LOG_PER, lambda eta, d: np.exp(eta), "log")
_LOG_MU_IF_NONZERO = Predictor(
    "log mu",
    _LOG_RATE,
    _LOG_PER,
    lambda eta, d: counts.mean_when_nonzero(np.exp(eta), compute_phi(d)),
)
_LOG_ODDS_OF_ZERO = Predictor(
    "log odds of zero",
    (((_Y == 0).sum() + 0.5) / ((_Y > 0).sum() + 0.5)).log().over("treatment"),
    _LOG_PER.mean() - _LOG_PER,
    lambda eta, d: expit(-eta),
    sample_prior_sd=1,
)
_MEAN = Predictor(
    "mean", _Y.median().over("treatment"), _NO_OFFSET, lambda eta, d: eta, "identity", 10, None
)
_POSITIVE_MEAN = _Y.filter(_Y > 0).mean()
_LOG_MEAN = Predictor(
    "log mean",
    _POSITIVE_MEAN.over("treatment").fill_null(_POSITIVE_MEAN).log(),
    _NO_OFFSET,
    lambda eta, d: np.exp(eta),
    "log",
    sample_prior_sd=None,
)
_LOG_MEDIAN = replace(
    _LOG_MEAN, name="log median", compute_factor=lambda e, d: np.exp(e + d**2 / 2)
)
_FAILURES = pl.col("total") - _Y
_LOG_ODDS = Predictor(
    "log odds",
    ((_Y.sum() + 0.5) / (_FAILURES.sum() + 0.5)).log().over("treatment"),
    pl.col("dose_offset"),
    lambda eta, d: expit(eta),
    sample_prior_sd=0.7,
)
_IS_CONTROL = pl.col("x") == 0
_BACKGROUND = Predictor(
    "log odds at dose zero",
    ((_Y.filter(_IS_CONTROL).sum() + 0.5) / (_FAILURES.filter(_IS_CONTROL).sum() + 0.5)).log(),
    _NO_OFFSET,
    lambda eta, d: expit(eta),
    prior_sd=1,
    is_constant=True,
)

FAMILIES = {
    "poisson": Family(
        "Poisson",
        "is Poisson with mean mu",
        1,
        (_LOG_MU,),
        lambda y, total, d, eta: y * eta - np.exp(eta) - gammaln(y + 1),
        lambda rng, total, d, eta: rng.poisson(np.minimum(np.exp(eta), counts.LARGEST_RATE)),
        size=1,
        dispersion_prior_sd=0,
        # Overdispersion can be too small to detect, and yet widen an interval
        stand_in="negative_binomial",
    ),
    "negative_binomial": Family(
        "negative binomial",
        "is negative binomial with mean mu and variance mu + d² mu²",
        2,
        (_LOG_MU,),
        lambda y, total, d, eta: counts.negative_binomial_logpmf(y, np.exp(eta), compute_phi(d)),
        lambda rng, total, d, eta: counts.simulate_negative_binomial(
            np.exp(eta), compute_phi(d), rng
        ),
        size=2,
    ),
    "hurdle": Family(
        "hurdle",
        "is zero with some log odds, or else comes from a negative binomial (mean mu, variance "
        "mu + d² mu²) from which zero has been removed",
        3,
        (_LOG_MU_IF_NONZERO, _LOG_ODDS_OF_ZERO),
        # The odds are capped where a probability would round to 1
        lambda y, total, d, eta, odds: counts.hurdle_logpmf(
            y, expit(odds.clip(max=35)), np.exp(eta), compute_phi(d)
        ),
        lambda rng, total, d, eta, odds: counts.simulate_hurdle(
            expit(odds), np.exp(eta), compute_phi(d), rng
        ),
        size=3,
        accepts=lambda y, total: y.min() == 0,
        is_hurdle=True,
    ),
    "normal": Family(
        "normal",
        "is normal with standard deviation d",
        4,
        (_MEAN,),
        lambda y, total, d, eta: compute_normal_log_density(y, eta, d),
        lambda rng, total, d, eta: rng.normal(eta, d),
        size=1,
        dispersion_prior_sd=3,
        is_continuous=True,
    ),
    "lognormal": Family(
        "lognormal",
        "is lognormal, and its log has standard deviation d",
        5,
        (_LOG_MEDIAN,),
        lambda y, total, d, eta: compute_normal_log_density(np.log(y), eta, d) - np.log(y),
        lambda rng, total, d, eta: rng.lognormal(eta, d),
        size=2,
        dispersion_prior_sd=3,
        accepts=lambda y, total: y.min() > 0,
        is_continuous=True,
        sums_logs=True,
    ),
    "gamma": Family(
        "gamma",
        "is gamma with coefficient of variation d",
        6,
        (_LOG_MEAN,),
        _compute_gamma_log_density,
        _simulate_gamma,
        size=2,
        dispersion_prior_sd=3,
        compute_information=lambda total, d, eta: d**-2.0,
        accepts=lambda y, total: y.min() > 0,
        is_continuous=True,
    ),
    "hurdle_gamma": Family(
        "hurdle gamma",
        "is zero with some log odds, or else is gamma with coefficient of variation d",
        7,
        (_LOG_MEAN, _LOG_ODDS_OF_ZERO),
        _compute_hurdle_gamma_log_density,
        lambda rng, total, d, eta, odds: (
            _simulate_gamma(rng, total, d, eta) * (rng.random(odds.shape) > expit(odds))
        ),
        size=2,
        dispersion_prior_sd=3,
        accepts=lambda y, total: y.min() == 0,
        is_continuous=True,
    ),
    "student_t": Family(
        "Student t",
        f"is Student t with {STUDENT_DF} degrees of freedom and scale d",
        8,
        (_MEAN,),
        _compute_student_log_density,
        lambda rng, total, d, eta: eta + d * rng.standard_t(STUDENT_DF, eta.shape),
        size=3,
        dispersion_prior_sd=3,
        compute_information=lambda total, d, eta: (STUDENT_DF + 1) / (STUDENT_DF + 3) / d**2,
        is_continuous=True,
        has_sufficient_statistics=False,
        skewed_stand_in="normal",
    ),
    "binomial": Family(
        "binomial",
        "is binomial with some log odds",
        9,
        (_LOG_ODDS,),
        lambda y, total, d, eta: _compute_log_choose(y, total) + y * eta + total * log_expit(-eta),
        lambda rng, total, d, eta: rng.binomial(total, expit(eta)),
        size=1,
        dispersion_prior_sd=0,
        compute_information=_compute_binomial_information,
        stand_in="beta_binomial",
    ),
    "beta_binomial": Family(
        "beta-binomial",
        "is beta-binomial with some log odds, and a correlation of d² / (1 + d²) between trials",
        10,
        (_LOG_ODDS,),
        _compute_beta_binomial_log_mass,
        lambda rng, total, d, eta: rng.binomial(total, rng.beta(*_compute_beta_shapes(d, eta))),
        size=2,
        dispersion_prior_sd=0.4,
        compute_information=_compute_binomial_information,
        accepts=lambda y, total: total.max() > 1,
        has_sufficient_statistics=False,
    ),
}
