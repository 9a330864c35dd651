"""The paper's velocity by the direct two-pass sum, in NumPy."""

import tomllib

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from harness import CONFIGS

Array = NDArray[np.float64]
CASE = tomllib.loads((CONFIGS / "triangles-p2.toml").read_text())
BLOCK = 1024  # points at a time, so that the temporaries stay in the cache


def normal_rule(order: int) -> tuple[Array, Array]:
    """Gauss-Hermite points (2, order²) and weights for the standard normal in the plane."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return np.reshape(np.meshgrid(nodes, nodes), (2, -1)), np.outer(weights, weights).ravel() / (
        2 * np.pi
    )


class DirectField:
    def __init__(self, order: int) -> None:
        points, weights = normal_rule(order)
        clusters = CASE["data"]["components"]
        self.x = np.concatenate([c["mean"] + c["std"] * points.T for c in clusters])
        self.y = np.repeat([c["label"] for c in clusters], weights.size)
        self.w = np.tile(weights, len(clusters)) / len(clusters)

    def residuals(self, theta: Array, masses: Array) -> Array:
        blocks = (slice(k, k + BLOCK) for k in range(0, masses.size, BLOCK))
        residuals: Array = sum(erf(self.x @ theta[:, b]) @ masses[b] for b in blocks) - self.y
        return residuals

    def risk(self, theta: Array, masses: Array) -> float:
        return float(self.w @ self.residuals(theta, masses) ** 2 / 2)

    def velocity(self, theta: Array, masses: Array) -> Array:
        """H⁻¹v, with H = 2I, at the points (2, n) that carry the masses."""
        pull = -self.w * self.residuals(theta, masses) * self.x.T / np.sqrt(np.pi)
        starts = range(0, masses.size, BLOCK)
        return np.hstack(
            [pull @ np.exp(-np.square(self.x @ theta[:, k : k + BLOCK])) for k in starts]
        )
