"""Mirror descent on a line, with or without noise. Answers are (mean, variance, entropy)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_banded
from scipy.special import entr, expit, exprel
from scipy.stats import norm


def moments_of(thetas, masses, entropy):
    mean = masses @ thetas
    return np.array([mean, masses @ (thetas - mean) ** 2, entropy])


class Density:
    def sample(self, count):
        """The midpoint rule: points, masses and densities."""
        edges = np.linspace(*self.extent(), count + 1)
        masses = np.diff(self.below(edges))
        kept = masses > 0
        return ((edges[1:] + edges[:-1]) / 2)[kept], masses[kept], (masses / np.diff(edges))[kept]

    def moments(self):
        thetas, masses, densities = self.sample(1_000_000)
        return moments_of(thetas, masses, -masses @ np.log(densities))


@dataclass
class Normals(Density):
    weights: list
    means: list
    stds: list

    def extent(self):
        return min(self.means) - 7.5 * max(self.stds), max(self.means) + 7.5 * max(self.stds)

    def below(self, edges):
        return norm.cdf(edges[:, None], self.means, self.stds) @ np.array(self.weights)


@dataclass
class Uniform(Density):
    lower: float
    upper: float

    def extent(self):
        return self.lower, self.upper

    def below(self, edges):
        return np.clip((edges - self.lower) / (self.upper - self.lower), 0, 1)


@dataclass
class Point(Density):
    at: float

    def extent(self):
        return self.at, self.at

    def sample(self, _):
        return np.array([self.at]), np.ones(1), np.full(1, np.nan)

    def below(self, edges):
        """Shared between two cells, so that the mean is kept."""
        return np.clip((edges - self.at) / np.gradient(edges) + 0.5, 0, 1)


def carried(energy, to_omega, curvature, start, end, count):
    """Between two points of rest the time of flight is ∫ dω / −V′, which is inverted."""
    slope = energy.deriv()
    rests = np.sort([root.real for root in slope.roots() if abs(root.imag) < 1e-12])
    thetas, masses, densities = start.sample(count)
    ends = np.empty_like(thetas)
    bounds = np.r_[-20, rests, 20]
    for lower, upper in pairwise(bounds):
        grid = lower + (upper - lower) * expit(np.linspace(-24, 24, 4 * count))
        # For p < 2 the characteristics linger at zero.
        near_zero = np.outer([-1, 1], np.geomspace(1e-60, 0.1, count)).ravel()
        grid = np.union1d(grid, near_zero[(grid[0] < near_zero) & (near_zero < grid[-1])])
        if slope((lower + upper) / 2) > 0:
            grid = grid[::-1]
        clock = np.r_[0, np.cumsum(-np.diff(to_omega(grid)) / slope((grid[1:] + grid[:-1]) / 2))]
        inside = (lower <= thetas) & (thetas < upper)
        order = np.argsort(grid)
        times = np.interp(thetas[inside], grid[order], clock[order]) + end
        ends[inside] = np.interp(times, clock, grid)
    # The flux ρ dθ/dt is the same all along a characteristic.
    if masses @ (abs(slope(ends)) < 1e-7) > 1e-12 or np.isnan(densities).any():
        return moments_of(ends, masses, np.nan)
    speeds = [abs(slope(at) / curvature(at)) for at in (thetas, ends)]
    return moments_of(ends, masses, -masses @ np.log(densities * speeds[0] / speeds[1]))


def diffused(energy, to_omega, start, temperature, end, count):
    """Scharfetter and Gummel's flux, and Alexander's L-stable method of order 2."""
    half = max(4.5, *np.abs(start.extent()))
    # Narrow cells at zero, where the mirror map may be singular.
    edges = half * np.sinh(np.linspace(-3, 3, count + 1)) / np.sinh(3)
    thetas, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    rise = np.clip(np.diff(energy(thetas)) / temperature, -500, 500)
    conductance = temperature / np.diff(to_omega(thetas))
    up, down = conductance / exprel(rise) / widths[:-1], conductance / exprel(-rise) / widths[1:]
    bands = np.array([np.r_[0, down], -np.r_[up, 0] - np.r_[0, down], np.r_[up, 0]])
    masses = np.diff(start.below(edges))
    gamma = 1 - np.sqrt(0.5)
    for step in np.diff(np.r_[0, np.geomspace(1e-6, end, count // 2)]):
        matrix = -gamma * step * bands
        matrix[1] += 1
        stage = solve_banded((1, 1), matrix, masses)
        masses = solve_banded((1, 1), matrix, masses + (1 - gamma) / gamma * (stage - masses))
    masses = np.maximum(masses, 0) / np.maximum(masses, 0).sum()
    return moments_of(thetas, masses, entr(masses / widths) @ widths)
