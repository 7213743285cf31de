"""The true curves of the typical sample, and the true answers about them."""

from dataclasses import dataclass, field

import numpy as np

from .records import Answer
from .shapes import LINES, SHAPES

START, AMPLITUDE, LOG_HALF, FIRST_SHAPE_PARAMETER = range(4)


@dataclass(frozen=True)
class Curves:
    """Curves of one ``shape``, with a row of ``parameters`` for each group.

    The columns are the start, the plateau less the start, the log of the half, and the shape's
    own parameters. For a line, the first two are the intercept and the slope.
    """

    shape: str
    parameters: np.ndarray

    def compute_x(self, group: int, fraction: float) -> float:
        """Compute the x at which ``group`` is ``fraction`` of the way to its plateau."""
        own_parameters = self.parameters[group, FIRST_SHAPE_PARAMETER:]
        return SHAPES[self.shape].find_argument(fraction, own_parameters) / self.compute_rate(group)

    def compute_rate(self, group: int) -> float:
        """Compute the factor on x in the shape's function: a rate constant, or the logistic's r."""
        half_argument = SHAPES[self.shape].find_argument(
            0.5, self.parameters[group, FIRST_SHAPE_PARAMETER:]
        )
        return half_argument / np.exp(self.parameters[group, LOG_HALF])

    def compute_fraction(self, group: np.ndarray, x: np.ndarray) -> np.ndarray:
        if self.shape in LINES:
            return x if self.shape == "line" else np.log10(x)
        rates = np.array([self.compute_rate(index) for index in range(len(self.parameters))])
        own_parameters = self.parameters[group, FIRST_SHAPE_PARAMETER:].T
        return SHAPES[self.shape].function(rates[group] * x, *own_parameters)

    def predict(self, group: np.ndarray, x: np.ndarray) -> np.ndarray:
        start, amplitude = self.parameters[group, START], self.parameters[group, AMPLITUDE]
        return start + amplitude * self.compute_fraction(group, x)


@dataclass(frozen=True)
class CurveTruth:
    """The true answers of a file.

    Attributes
    ----------
    last_x
        The last x that all groups reach.
    quantities
        The quantities that are scored, each with its comparisons between groups.
    unknowns
        The true x of each reading to invert.
    """

    curves: Curves
    group_labels: list[str]
    last_x: float
    quantities: list[str]
    unknowns: dict[float, float] = field(default_factory=dict)

    def _compute_quantity(self, quantity: str, label: str) -> float:
        group = self.group_labels.index(label)
        start, amplitude, log_half = self.curves.parameters[group, :FIRST_SHAPE_PARAMETER]
        match quantity:
            case "start" | "intercept":
                return start
            case "slope":
                return amplitude
            case "plateau":
                return start + amplitude
            case "end":
                return self.curves.predict(np.array([group]), np.array([self.last_x]))[0]
        if amplitude == 0:
            return np.nan
        return np.exp(log_half) if quantity == "half" else self.curves.compute_rate(group)

    def compute(self, answer: Answer) -> float | None:
        """Compute the true value of ``answer``: None if it is not scored, NaN if none exists."""
        if answer["quantity"] == "inverse_prediction":
            return self.unknowns[answer["y"]]
        quantity, _, comparison = answer["quantity"].partition("_")
        if quantity not in self.quantities:
            return None
        value = float(self._compute_quantity(quantity, answer["group"]))
        if not comparison:
            return value
        reference = float(self._compute_quantity(quantity, answer["versus"]))
        if comparison == "difference":
            return value - reference
        return value / reference if reference != 0 else np.nan
