"""Densities counted from the points of a run, on cells that suit where the mass has gone.

Once the characteristics can no longer trace the density, a frame counts their points in cells that
cover the whole box. By then the mass is often in filaments, which fill much finer cells.
"""

import numpy as np

from mirrorflow._figures.pixels import quantiles
from mirrorflow._output.folder import Output
from mirrorflow._output.frames import DensityFrame, ParticleFrame
from mirrorflow._types import Array

SIDES = (256, 181, 128, 90, 64, 45, 32)  # the cells along a side, to try in turn
LEAST_POINTS = 12  # in the cell of a typical point, so that the picture is not noise
OUTLIERS = 1e-3  # the share of the mass on each side that does not count for the span


def is_counted(result: Output, time: float) -> bool:
    until = result.summary.get("density_traced_until", -1)
    return bool(result.particles) and bool(time > until * (1 + 1e-9))


def _edges(values: Array, span: Array, count: int) -> Array:
    """Equal cells as far as half the span beyond it, and one wide cell for any points further out."""
    margin = np.ptp(span) / 2
    equal = np.linspace(span[0] - margin, span[1] + margin, 2 * count + 1)
    return np.unique([min(values.min(), equal[0]), *equal, max(values.max(), equal[-1])])


def recounted(
    cloud: ParticleFrame, stored: DensityFrame, mirror: bool
) -> tuple[DensityFrame, Array] | None:
    """The finest frame that the points fill and its cells' masses, if it beats the stored one."""
    points, weights = cloud.omega if mirror else cloud.theta, cloud.weights
    spans = np.array([quantiles(x, weights, [OUTLIERS, 1 - OUTLIERS]) for x in points.T])
    sides = spans[:, 1] - spans[:, 0]
    if not (sides > 1e-9 * np.abs(spans).max()).all():
        return None
    for count in SIDES:
        if sides.prod() / count**2 >= np.median(np.abs(stored.volumes)):
            break
        edges = [_edges(x, span, count) for x, span in zip(points.T, spans, strict=True)]
        masses = np.histogramdd(points, edges, weights=weights)[0]
        numbers = np.histogramdd(points, edges)[0]
        if quantiles(numbers.ravel(), masses.ravel(), [0.5])[0] >= LEAST_POINTS:
            vertices = np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)
            density = masses / np.outer(*map(np.diff, edges))
            fields = {"mirror_density" if mirror else "density": density}
            return DensityFrame(stored.time, vertices, None, fields), masses
    return None
