"""Curve shapes, as the fraction of the way from the start to the plateau."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq


@dataclass(frozen=True)
class Shape:
    """A function that rises from 0 to 1, with the ranges of its parameters.

    ``is_dose`` says whether x is a dose in a dilution series, or else evenly spaced.
    """

    function: Callable[..., np.ndarray]
    parameter_ranges: tuple[tuple[float, float], ...] = ()
    is_dose: bool = False

    def find_argument(self, fraction: float, parameters: np.ndarray) -> float:
        """Find the argument at which ``function`` equals ``fraction``."""
        return np.exp(
            brentq(lambda log_z: self.function(np.exp(log_z), *parameters) - fraction, -30, 30)
        )


def _evaluate_hill(z: np.ndarray, slope: float) -> np.ndarray:
    return z**slope / (1 + z**slope)


def _evaluate_logistic(z: np.ndarray, midpoint: float) -> np.ndarray:
    return -np.expm1(-z) / (1 + np.exp(midpoint - z))


def _evaluate_gompertz(z: np.ndarray, midpoint: float) -> np.ndarray:
    initial = np.exp(-np.exp(midpoint))
    return (np.exp(-np.exp(midpoint - z)) - initial) / (1 - initial)


def _evaluate_two_phase(z: np.ndarray, fast_share: float, rate_ratio: float) -> np.ndarray:
    return 1 - fast_share * np.exp(-z) - (1 - fast_share) * np.exp(-z / rate_ratio)


def _evaluate_biphasic(z: np.ndarray, first_share: float, separation: float) -> np.ndarray:
    return first_share * _evaluate_hill(z, 2) + (1 - first_share) * _evaluate_hill(
        z / separation, 2
    )


def _evaluate_weibull(z: np.ndarray, power: float) -> np.ndarray:
    return -np.expm1(-(z**power))


OFFERED_SHAPES = {
    "michaelis_menten": Shape(lambda z: z / (1 + z), is_dose=True),
    "hill": Shape(_evaluate_hill, ((0.8, 3),), is_dose=True),
    "exponential": Shape(lambda z: -np.expm1(-z)),
    "logistic": Shape(_evaluate_logistic, ((2.5, 6),)),
    "gompertz": Shape(_evaluate_gompertz, ((1.2, 3.5),)),
    "two_phase": Shape(_evaluate_two_phase, ((0.3, 0.65), (5, 15))),
    "spindle": Shape(lambda z: z / np.cbrt(1 + z**3)),
}
OTHER_SHAPES = {
    "weibull": Shape(_evaluate_weibull, ((2, 4),)),
    "stretched_exponential": Shape(_evaluate_weibull, ((0.45, 0.65),)),
    "ramp": Shape(lambda z: np.minimum(z, 1)),
    "asymmetric_hill": Shape(lambda z, power: _evaluate_hill(z, 3) ** power, ((0.2, 0.4),), True),
    "biphasic": Shape(_evaluate_biphasic, ((0.25, 0.4), (10, 40)), is_dose=True),
}
SHAPES = OFFERED_SHAPES | OTHER_SHAPES
LINES = ("line", "log_line")
ZERO_START_SHAPES = ("michaelis_menten", "spindle")
