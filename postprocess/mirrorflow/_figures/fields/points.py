"""The points of a run or a training, and densities estimated from them.

An estimate is a fine histogram under a Gaussian kernel. The kernel's deviation is half a bin of the
usual histogram, whose resolution it thus keeps, without the steps.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from mirrorflow._errors import ResultError
from mirrorflow._figures.fields.rebinning import quantiles
from mirrorflow._output.folder import Output
from mirrorflow._output.frames import ParticleFrame
from mirrorflow._types import Array

SIDES = (256, 181, 128, 90, 64, 45, 32)  # the bins along a side of a plane, to try in turn
LEAST_POINTS = 12  # in the bin of a typical point, so that the picture is not noise
OUTLIERS = 1e-3  # the share of the mass on each side that does not count for the span


def require_coordinates(result: Output, numbers: Sequence[int]) -> None:
    count = result.dimension
    for number in numbers:
        if not 1 <= number <= count:
            raise ResultError(f"{result.folder} has the coordinates 1 to {count}, and no {number}")


def points_of(result: Output, time: float, mirror: bool, numbers: Sequence[int]) -> Array:
    """Some coordinates, counted from 1, of particles that all have the same weight.

    Those of unequal weight are repeated or left out in proportion, by systematic resampling
    along the first of the coordinates.
    """
    if not result.particles:
        raise ResultError(f"{result.folder} has no frames of particles")
    require_coordinates(result, numbers)
    cloud = result.particles.at(time)
    points: Array = (cloud.omega if mirror else cloud.theta)[:, np.subtract(numbers, 1)]
    if np.ptp(cloud.weights) == 0:
        return points
    shares = (np.arange(len(points)) + 0.5) / len(points)
    order = np.argsort(points[:, 0])
    return points[order[np.searchsorted(np.cumsum(cloud.weights[order]), shares)]]


def smoothed(masses: Array, parts: float) -> Array:
    """`masses` is a histogram with `parts` cells along each side of a usual bin."""
    return gaussian_filter(masses, parts / 2)


def _edges(values: Array, span: Array, count: int) -> Array:
    """Equal cells as far as half the span beyond it, and at each end one for any points further out."""
    margin = np.ptp(span) / 2
    equal = np.linspace(span[0] - margin, span[1] + margin, 2 * count + 3)
    equal[[0, -1]] = min(values.min(), equal[0]), max(values.max(), equal[-1])
    return equal


def plane_histogram(
    cloud: ParticleFrame, mirror: bool, cell_area: float
) -> tuple[list[Array], Array] | None:
    """The edges and masses of the finest bins that the points fill, if those beat `cell_area`."""
    points, weights = cloud.omega if mirror else cloud.theta, cloud.weights
    spans = np.array([quantiles(x, weights, [OUTLIERS, 1 - OUTLIERS]) for x in points.T])
    sides = spans[:, 1] - spans[:, 0]
    if not (sides > 1e-9 * np.abs(spans).max()).all():
        return None

    def binned(count: int, amounts: Array | None) -> tuple[list[Array], Array]:
        edges = [_edges(x, span, count) for x, span in zip(points.T, spans, strict=True)]
        return edges, np.histogramdd(points, edges, weights=amounts)[0]

    for count in SIDES:
        if sides.prod() / count**2 >= cell_area:
            break
        if quantiles(binned(count, None)[1], binned(count, weights)[1], [0.5])[0] >= LEAST_POINTS:
            parts = math.ceil(SIDES[0] / count)
            edges, masses = binned(parts * count, weights)
            masses[1:-1, 1:-1] = smoothed(masses[1:-1, 1:-1], parts)
            return edges, masses
    return None
