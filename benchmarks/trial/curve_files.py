"""Simulate curves with known true values, from textbook formulas and none of the package's models."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import scipy.optimize
from numpy.random import Generator

from spindles_bananas.own.outcomes import CURVE

from .count_files import PAIR, build_grid, draw_effects
from .scenario import Scenario, SimulatedFile, Simulator, TrueValues

MeanFunction = Callable[[Any], Any]
_GEOMETRIC_X = [1, 2, 4, 8, 16, 32]
_NEAR_LINEAR_X = [0, 3, 6, 9, 14, 20]
_DENSE_X = np.geomspace(0.5, 40, 20)
_MICHAELIS_MENTEN = "michaelis_menten"
#: For each shape, a mean function and the x values of its 12-row design.
_CURVES: dict[str, tuple[MeanFunction, list[int]]] = {
    _MICHAELIS_MENTEN: (lambda x: 100 * x / (4 + x), _GEOMETRIC_X),
    "hill": (lambda x: 10 + 90 * x**2 / (5**2 + x**2), _GEOMETRIC_X),
    "logistic": (lambda x: 100 / (1 + np.exp(-0.5 * (x - 7))), _NEAR_LINEAR_X),
    "exponential": (lambda x: 100 - 85 * np.exp(-0.18 * x), _NEAR_LINEAR_X),
    "spindle": (lambda x: 12 * x / np.cbrt(1 + (12 * x / 100) ** 3), _GEOMETRIC_X),
}
# The (mean, sd) of the prior on ``growth`` that gives the true model its variance function
_CONSTANT_NOISE_PRIOR = (-12.0, 0.01)
_MIXED_NOISE_PRIOR = (4.0, 3.0)
_PROPORTIONAL_NOISE_PRIOR = (12.0, 0.01)


def _compute_true_values(compute_mean: MeanFunction, group: str = "all") -> TrueValues:
    start, plateau = compute_mean(0.0), compute_mean(1e9)
    half = scipy.optimize.brentq(lambda x: compute_mean(x) - (start + plateau) / 2, 0, 1e4)
    return {("plateau", group): plateau, ("half", group): half, ("start", group): start}


def simulate_single_curve(
    rng: Generator,
    compute_mean: MeanFunction,
    x: Iterable[float],
    replicate_count: int = 2,
    constant_sd: float = 5,
    relative_sd: float = 0,
) -> SimulatedFile:
    """Simulate normal errors with variance ``constant_sd``² + (``relative_sd`` × mean)²."""
    frame = build_grid(replicate_count, x=map(float, x))
    mean = compute_mean(frame["x"].to_numpy())
    y = rng.normal(mean, np.hypot(constant_sd, relative_sd * mean))
    return frame.with_columns(y=y), _compute_true_values(compute_mean)


def simulate_inhibition_curve(rng: Generator) -> SimulatedFile:
    """Simulate a decreasing Hill curve, whose primary estimand is ``half``."""
    frame, true_values = simulate_single_curve(
        rng,
        lambda x: 5 + 50 / (1 + (x / 2) ** 1.5),
        x=[0, 0.1, 0.3, 1, 3, 10, 30],
        replicate_count=3,
        constant_sd=3,
    )
    return frame, {("half", "all"): 2.0} | true_values


def simulate_identical_groups(rng: Generator) -> SimulatedFile:
    compute_mean, x = _CURVES[_MICHAELIS_MENTEN]
    frame = build_grid(2, group=PAIR, x=x)
    y = rng.normal(compute_mean(frame["x"].to_numpy()), 5)
    true_ratios = {("plateau_ratio", "treated"): 1.0, ("half_ratio", "treated"): 1.0}
    return frame.with_columns(y=y), true_ratios | _compute_true_values(compute_mean, "control")


def simulate_random_curves(rng: Generator) -> SimulatedFile:
    """Simulate two groups of five samples, with lognormal random effects on plateau and half."""
    frame = build_grid(1, group=PAIR, sample=range(5), x=_GEOMETRIC_X)
    plateau_factor = np.exp(draw_effects(rng, 0.15, frame, "group", "sample"))
    half_factor = np.exp(draw_effects(rng, 0.3, frame, "group", "sample"))
    treatment_factor = np.where(frame["group"] == "treated", 1.3, 1)
    x = frame["x"].to_numpy()
    y = rng.normal(100 * treatment_factor * plateau_factor * x / (4 * half_factor + x), 4)
    true_ratios = {("plateau_ratio", "treated"): 1.3, ("half_ratio", "treated"): 1.0}
    control_values = _compute_true_values(_CURVES[_MICHAELIS_MENTEN][0], "control")
    return frame.with_columns(y=y), true_ratios | control_values


def simulate_substrate_inhibition(rng: Generator) -> SimulatedFile:
    """Simulate a non-monotonic curve, whose plateau is undefined."""
    frame = build_grid(2, x=[1, 2, 4, 8, 16, 32, 64])
    x = frame["x"].to_numpy()
    y = rng.normal(150 * x / (4 + x + x**2 / 30), 5)
    return frame.with_columns(y=y), {("plateau", "all"): np.nan}


def simulate_outlier(rng: Generator) -> SimulatedFile:
    frame, true_values = simulate_single_curve(rng, *_CURVES[_MICHAELIS_MENTEN], replicate_count=3)
    y = frame["y"].to_numpy().copy()
    y[rng.integers(len(y))] *= rng.choice([0.1, 2, 10])
    return frame.with_columns(y=y), true_values


def _build_simulator(compute_mean: MeanFunction, x: Iterable[float], **options: Any) -> Simulator:
    """Bind every argument of `simulate_single_curve` except ``rng``."""
    return partial(simulate_single_curve, compute_mean=compute_mean, x=x, **options)


def _build_scenario(
    name: str,
    simulate: Simulator,
    true_shape: str | None = None,
    growth_prior: tuple[float, float] = _CONSTANT_NOISE_PRIOR,
    **reader_options: str,
) -> Scenario:
    """Build a scenario; ``true_shape`` is None if no candidate model is the true one."""
    settings = {"name": true_shape, "growth": growth_prior} if true_shape else {}
    return Scenario(name, CURVE, simulate, {"x": "x", "y": "y"} | reader_options, settings)


def _build_shape_scenarios() -> list[Scenario]:
    """Build each shape's 12-row scenario, with and without the ``shape`` option."""
    scenarios = []
    for shape, (compute_mean, x) in _CURVES.items():
        simulate = _build_simulator(compute_mean, x)
        scenarios += [
            _build_scenario(f"{shape}, 12 rows, named", simulate, shape, shape=shape),
            _build_scenario(f"{shape}, 12 rows, not named", simulate, shape),
        ]
    return scenarios


SCENARIOS = [
    *_build_shape_scenarios(),
    _build_scenario(
        "hill, 200 rows, named",
        _build_simulator(_CURVES["hill"][0], _DENSE_X, replicate_count=10),
        "hill",
        shape="hill",
    ),
    _build_scenario(
        "michaelis_menten, 200 rows, not named",
        _build_simulator(_CURVES[_MICHAELIS_MENTEN][0], _DENSE_X, replicate_count=10),
        _MICHAELIS_MENTEN,
    ),
    _build_scenario(
        "a shallow Hill curve, not named",
        _build_simulator(lambda x: 100 * x**0.7 / (5**0.7 + x**0.7), [0, 0.5, 2, 8, 32, 128]),
        "hill",
    ),
    _build_scenario("falling, over decades", simulate_inhibition_curve, "hill"),
    _build_scenario(
        "decay to zero, growing noise",
        _build_simulator(
            lambda x: 80 * np.exp(-0.25 * x),
            range(0, 24, 3),
            replicate_count=3,
            constant_sd=0.5,
            relative_sd=0.1,
        ),
        "exponential",
        _MIXED_NOISE_PRIOR,
    ),
    _build_scenario(
        "michaelis_menten, 12 rows, growing noise",
        _build_simulator(*_CURVES[_MICHAELIS_MENTEN], constant_sd=0, relative_sd=0.08),
        _MICHAELIS_MENTEN,
        _PROPORTIONAL_NOISE_PRIOR,
        shape=_MICHAELIS_MENTEN,
    ),
    _build_scenario(
        "stops before the bend",
        _build_simulator(lambda x: 100 * x / (60 + x), [2, 4, 8, 12, 16, 20], constant_sd=1),
        _MICHAELIS_MENTEN,
    ),
    _build_scenario(
        "two groups that do not differ",
        simulate_identical_groups,
        _MICHAELIS_MENTEN,
        group="group",
        shape=_MICHAELIS_MENTEN,
    ),
    _build_scenario(
        "plants differ, named",
        simulate_random_curves,
        _MICHAELIS_MENTEN,
        group="group",
        sample="sample",
        shape=_MICHAELIS_MENTEN,
    ),
    _build_scenario(
        "plants differ, not named", simulate_random_curves, group="group", shape=_MICHAELIS_MENTEN
    ),
    _build_scenario("not on offer: a peak", simulate_substrate_inhibition),
    _build_scenario(
        "not on offer: Gompertz",
        _build_simulator(
            lambda x: 100 * np.exp(-4 * np.exp(-0.3 * x)),
            range(0, 21, 2),
            replicate_count=3,
            constant_sd=4,
        ),
    ),
    _build_scenario("a wild point", simulate_outlier),
]
