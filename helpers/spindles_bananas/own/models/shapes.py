"""The shapes that a curve may have. A new one takes a record here and a branch in Stan."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

LOG_2 = np.log(2)


class Parameters(NamedTuple):
    """Draws of a curve's parameters, in the file's units. For most shapes, ``scale`` is the half."""

    plateau: np.ndarray
    scale: np.ndarray
    steepness: np.ndarray


@dataclass(frozen=True)
class Shape:
    """A monotone curve, with its ``stan_id`` in ``curve_fast.stan``.

    Attributes
    ----------
    formula
        The share of the way that it has come at u = x / scale, as a paper would print it.
    compute_log_remaining
        The log of the share of the change that remains, from log u, the steepness and the log odds
        of a fast phase. The curve is linear in its exponential, which is all that a line needs.
    starts_at_origin
        Whether it starts at zero.
    get_steepness_prior
        If it has one: the centre and sd of its log's prior, given the largest x over x's range.
    line_axis
        For a line, the function of x against which it is straight.
    names
        What people call its quantities.
    derived_parameters
        Other parameters that they quote.
    weight
        Its prior weight in model averaging. One that is pinned to the origin scores well on few
        points mostly by being simple, and gets a quarter. Michaelis–Menten is a special case of
        Hill, so those two share one unit.
    """

    label: str
    formula: str
    stan_id: int
    compute_log_remaining: Callable[[Any, Any, Any], np.ndarray]
    starts_at_origin: bool = False
    get_steepness_prior: Callable[[float], tuple[float, float]] | None = None
    has_two_phases: bool = False
    line_axis: Callable[[Any], np.ndarray] | None = None
    names: dict[str, str] = field(default_factory=dict)
    derived_parameters: dict[str, Callable[[Parameters], np.ndarray]] = field(default_factory=dict)
    weight: float = 1

    @property
    def size(self) -> int:
        """Its number of parameters."""
        if self.line_axis:
            return 2
        return 3 - self.starts_at_origin + bool(self.get_steepness_prior) + self.has_two_phases


def compute_log_x(x: Any) -> np.ndarray:
    """Give the log of scaled x, with finite values for zero and for infinity."""
    return np.log(np.clip(x, 1e-60, 1e60))


def _compute_softplus(x: Any) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))  # three times as fast as np.logaddexp


def _compute_log_expm1(x: np.ndarray) -> np.ndarray:
    return x + np.log(-np.expm1(-x))


def _compute_logistic(log_u: Any, steepness: Any, _: Any) -> np.ndarray:
    rate = steepness + LOG_2
    return -_compute_softplus(_compute_log_expm1(rate * np.exp(log_u)) - _compute_log_expm1(rate))


def _compute_spindle(log_u: Any, *_: Any) -> np.ndarray:
    return np.log(-np.expm1(-_compute_softplus(np.log(7) - 3 * log_u) / 3 - 1e-100))


def _compute_gompertz(log_u: Any, steepness: Any, _: Any) -> np.ndarray:
    log_hazard = np.log(LOG_2) + steepness * (1 - np.exp(log_u))
    hazard = np.exp(np.minimum(log_hazard, 700)) + 1e-100
    log_remaining = np.where(
        hazard > 1, np.log1p(-np.exp(-hazard.clip(1))), np.log(-np.expm1(-hazard))
    )
    return log_remaining - _compute_softplus(np.log(1e-100) - log_hazard)


def _compute_two_phase(log_u: Any, steepness: Any, log_odds_fast: Any) -> np.ndarray:
    factor = 2 + steepness
    slow = LOG_2 * np.exp(log_u - expit(log_odds_fast) * np.log(factor))
    fast = _compute_softplus(log_odds_fast - (factor - 1) * slow)
    return fast - _compute_softplus(log_odds_fast) - slow


def _compute_logistic_rate(p: Parameters) -> np.ndarray:
    return (p.steepness + LOG_2) / p.scale


def _compute_logistic_lag(p: Parameters) -> np.ndarray:
    """Give the x at which the tangent at the inflection has the height of the start."""
    exponent = p.steepness + LOG_2
    inflection = LOG_2 + _compute_log_expm1(p.steepness)
    return (inflection - 2 + 4 / np.expm1(exponent)) / _compute_logistic_rate(p)


def _compute_gompertz_lag(p: Parameters) -> np.ndarray:
    initial = np.exp(-LOG_2 * np.exp(p.steepness))
    return p.scale * (1 + (np.log(LOG_2) - 1 + np.e * initial) / p.steepness)


SHAPES = {
    "michaelis_menten": Shape(
        "Michaelis–Menten",
        "u / (1 + u)",
        1,
        lambda log_u, *_: -_compute_softplus(log_u),
        starts_at_origin=True,
        names={"plateau": "Vmax", "half": "Km"},
        weight=1 / 4,
    ),
    "hill": Shape(
        "Hill",
        "uⁿ / (1 + uⁿ), where n is 0.3 plus the steepness",
        2,
        lambda log_u, steepness, _: -_compute_softplus((steepness + 0.3) * log_u),
        get_steepness_prior=lambda _: (np.log(1.2), 0.75),  # Hill slopes from 0.6 to 5.5
        names={"half": "EC50"},
        derived_parameters={"Hill slope": lambda p: p.steepness + 0.3},
        weight=3 / 4,
    ),
    "logistic": Shape(
        "logistic",
        "(exp(r u) − 1) / (exp(r u) + exp(r) − 2), where r is log 2 plus the steepness",
        3,
        _compute_logistic,
        # The growth rate times half, which is large where x = 0 lies long before the data
        get_steepness_prior=lambda relative_max_x: (np.log(4 * relative_max_x), 0.8),
        names={"plateau": "carrying capacity", "half": "midpoint", "rate": "growth rate"},
        derived_parameters={
            "rate": _compute_logistic_rate,
            "doubling_time": lambda p: LOG_2 / _compute_logistic_rate(p),
            "lag": _compute_logistic_lag,
        },
    ),
    "exponential": Shape(
        "exponential",
        "1 − exp(−u log 2)",
        4,
        lambda log_u, *_: -LOG_2 * np.exp(log_u),
        names={"half": "half-life", "rate": "rate constant"},
        derived_parameters={"rate": lambda p: LOG_2 / p.scale},
    ),
    "spindle": Shape(
        "spindle",
        "u / ∛(u³ + 7)",
        5,
        _compute_spindle,
        starts_at_origin=True,
        derived_parameters={"slope": lambda p: p.plateau / p.scale / np.cbrt(7)},
        weight=1 / 4,
    ),
    "gompertz": Shape(
        "Gompertz",
        "exp(−exp(r (1 − u)) log 2), less its value at zero, where r is the steepness",
        6,
        _compute_gompertz,
        get_steepness_prior=lambda relative_max_x: (np.log(3 * relative_max_x), 0.8),
        names={"plateau": "carrying capacity", "half": "midpoint", "rate": "rate constant"},
        derived_parameters={"rate": lambda p: p.steepness / p.scale, "lag": _compute_gompertz_lag},
    ),
    "two_phase": Shape(
        "two-phase",
        "1 − w exp(−k v) − (1 − w) exp(−v), where w is the fast phase's share, k is 2 plus the "
        "steepness, and v is u log 2 / kʷ",
        7,
        _compute_two_phase,
        get_steepness_prior=lambda _: (np.log(8), 0.8),  # one rate is 4 to 40 times the other
        has_two_phases=True,
    ),
    "line": Shape(
        "straight line",
        "in proportion to x",
        8,
        lambda log_u, *_: _compute_softplus(log_u),
        line_axis=np.asarray,
    ),
    "log_line": Shape(
        "log-linear",
        "in proportion to log x",
        9,
        lambda log_u, *_: np.log(200 + log_u),
        line_axis=np.log10,
    ),
}
