"""The conserved-tubulin curve."""

import numpy as np
from numpy.typing import ArrayLike


def spindle_length(d: ArrayLike, phi: ArrayLike, gamma: ArrayLike) -> np.ndarray:
    """Compute the mean spindle length in a droplet.

    Parameters
    ----------
    d, phi, gamma : array_like
        The droplet's diameter (µm), the plateau (µm) and the initial slope.

    Returns
    -------
    numpy.ndarray
    """
    unlimited = np.multiply(gamma, d)
    return unlimited / np.cbrt(1 + (unlimited / phi) ** 3)
