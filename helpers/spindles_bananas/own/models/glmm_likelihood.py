"""A GLMM's likelihood in NumPy, for its Laplace approximation and its predictions."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import scipy.sparse

from .effects import Draws
from .families import Family
from .laplace import Likelihood, Linearization, Noise

if TYPE_CHECKING:
    from .glmm import GlmmSpec

#: A continuous family's dispersion is at least this, so that data without noise can be fitted too.
MIN_DISPERSION = 1e-5


class GlmmLikelihood(Likelihood):
    """The likelihood of some rows. The noise is the log of each level's dispersion."""

    def __init__(self, model: "GlmmSpec", rows: pl.DataFrame) -> None:
        self.model = model
        self.matrices, self.centres = model.build_design(rows)
        self.y, self.total = rows["y"].to_numpy(), rows["total"].to_numpy()
        self.noise_level = rows["noise_level"].to_numpy()

    @property
    def family(self) -> Family:
        return self.model.family

    def choose_initial_values(self) -> tuple[np.ndarray, Noise]:
        effect, level_count = np.zeros(len(self.model.effects.table)), self.model.noise_level_count
        if not level_count:
            return effect, {}
        start = 0 if self.family.predictors[0].link == "identity" else -1.0
        return effect, {"log_dispersion": np.full(level_count, float(start))}

    def compute_log_lik(self, eta: np.ndarray, noise: Noise) -> np.ndarray:
        return self.family.compute_log_lik(self.y, self.total, self._get_dispersion(noise), *eta)

    def compute_noise_log_prior(self, name: str, values: np.ndarray) -> np.ndarray:
        sd = self.family.dispersion_prior_sd
        if self.family.is_continuous:
            return -((values / sd) ** 2) / 2
        return values - (np.exp(values) / sd) ** 2 / 2

    def compute_linearization(self, eta: np.ndarray, noise: Noise) -> Linearization:
        dispersion, middle = self._get_dispersion(noise), self.compute_log_lik(eta, noise)
        step = 0.01 * np.minimum(dispersion, 1) if self.family.is_continuous else 0.01
        roots, residuals = [], []
        for index, direction in enumerate(np.eye(len(eta))[:, :, None]):
            above = self.compute_log_lik(eta + step * direction, noise)
            below = self.compute_log_lik(eta - step * direction, noise)
            score, weight = (above - below) / (2 * step), (2 * middle - above - below) / step**2
            if index == 0 and self.family.compute_information:
                weight = self.family.compute_information(self.total, dispersion, *eta)
            # A row is never more than 30 standard deviations out, however flat its likelihood
            root = np.sqrt(np.fmax(weight, (score / 30) ** 2))
            roots.append(root)
            residuals.append(np.nan_to_num(score / (root + 1e-9)))
        row_count, shape = len(middle), (eta.size, len(middle))
        derivatives = {
            name: scipy.sparse.diags_array(root, offsets=-index * row_count, shape=shape).tocsr()
            for index, (name, root) in enumerate(zip(self.matrices, roots, strict=True))
        }
        return Linearization(derivatives, np.concatenate(residuals))

    def _get_dispersion(self, noise: Noise) -> np.ndarray:
        if not noise:
            return np.zeros(1)
        return constrain_noise(self.model, noise)["dispersion"][self.noise_level]


def constrain_noise(model: "GlmmSpec", noise: Noise) -> Draws:
    """Give the Stan program's ``dispersion``."""
    floor = MIN_DISPERSION if model.kind.is_continuous else 0
    return {"dispersion": np.exp(noise["log_dispersion"]) + floor} if noise else {}
