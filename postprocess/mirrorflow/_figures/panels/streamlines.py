"""Streamlines of the velocity. Matplotlib needs a uniform grid, which the mesh need not be."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

from mirrorflow._figures.layout.fitting import size_factor
from mirrorflow._output.cells import centres_of, edges_of
from mirrorflow._types import Array


def _velocity_at(points: Array, v: Array, velocity: Array) -> Array:
    """NaN outside the mesh, whose vertices are `v`."""
    centres = centres_of(v)
    if edges_of(v):
        x, i = np.unique(centres[:, 0, 0], return_index=True)
        y, j = np.unique(centres[0, :, 1], return_index=True)
        return RegularGridInterpolator((x, y), velocity[np.ix_(i, j)], bounds_error=False)(points)
    some = tuple(slice(None, None, math.ceil(count / 300)) for count in centres.shape[:2])
    centres, velocities = centres[some].reshape(-1, 2), velocity[some].reshape(-1, 2)
    size = np.ptp(points, axis=0)
    distances, nearest = KDTree(centres / size).query(points / size, k=4)
    weights = 1 / (np.array(distances)[..., None] + 1e-9)
    means: Array = (weights * velocities[nearest]).sum(axis=1) / weights.sum(axis=1)
    outline = Path(np.concatenate([v[:, 0], v[-1], v[::-1, -1], v[0, ::-1]]))
    means[~outline.contains_points(points)] = np.nan
    return means


def draw_streamlines(axes: Axes, vertices: Array, velocity: Array, window: Array) -> None:
    x, y = np.linspace(window[0], window[1], 96).T
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    u, v = np.ma.masked_invalid(_velocity_at(points, vertices, velocity)).T.reshape(
        2, len(y), len(x)
    )
    size = size_factor(axes) ** 0.5
    earlier = len(axes.patches)
    axes.streamplot(
        *(x, y, u, v),
        density=0.7 * size,
        color=(1, 1, 1, 0.4),
        linewidth=0.45 * size,
        arrowsize=0.55 * size,
    )
    for arrow in axes.patches[earlier:]:
        arrow.set_in_layout(False)  # measuring them would take most of the layout's time
