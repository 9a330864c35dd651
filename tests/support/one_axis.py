"""The Fokker–Planck equation of one parameter, by the eigenvectors of a finite-volume scheme."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

Curve = Callable[[np.ndarray], np.ndarray]


def fokker_planck(
    edges: np.ndarray, slope: Curve, well: Curve, tau: float, start: Curve, end: float
) -> tuple[float, float]:
    """The mean and the variance of one parameter. `slope` is ψ′, and `start` a distribution
    function. Between two cells' centres the resistance is the change of ω."""
    centres, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    energy = well(centres) / tau
    rates = tau / np.diff(slope(centres))
    rises = np.diff(energy) / 2
    diagonal = -(np.r_[rates * np.exp(-rises), 0] + np.r_[0, rates * np.exp(rises)]) / widths
    values, modes = eigh_tridiagonal(diagonal, rates / np.sqrt(widths[1:] * widths[:-1]))
    roots = np.sqrt(widths) * np.exp((energy.min() - energy) / 2)
    masses = roots * (modes @ (np.exp(end * values) * (modes.T @ (np.diff(start(edges)) / roots))))
    mean = masses @ centres
    return mean, masses @ (centres - mean) ** 2
