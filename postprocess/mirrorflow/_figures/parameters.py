"""Panels over the plane of θ: a field on the mesh, its streamlines, and particles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.path import Path
from scipy.spatial import KDTree

from mirrorflow._errors import ResultError
from mirrorflow._figures.colours import Colours
from mirrorflow._figures.labels import quantity
from mirrorflow._frames import Array, DensityFrame, ParticleFrame

# The shares of the mass that may fall off each side of the view, and off each end of the colours.
OUT_OF_VIEW = 1e-3
BELOW_SCALE = 4e-2
ABOVE_SCALE = 5e-3
MOST_CELLS = 600  # along a side of a panel, which has about as many pixels


@dataclass(frozen=True)
class View:
    """What the panels of one figure share, so that they can be compared."""

    lower: Array
    upper: Array
    field: str
    colours: Colours | None
    streamlines: bool


def _values(frame: DensityFrame, field: str) -> Array:
    values = frame[field]
    return np.hypot(values[..., 0], values[..., 1]) if values.ndim == 3 else values


def _masses(frame: DensityFrame) -> Array:
    """Cells count by their area alone in frames that were written without the density."""
    return np.abs(frame.areas) * np.maximum(frame.fields.get("density", 1.0), 0)


def _quantiles(values: Array, weights: Array, shares: Sequence[float]) -> Array:
    order = np.argsort(values, axis=None)
    below = np.cumsum(weights.flat[order])
    places = order[np.searchsorted(below, np.multiply(shares, below[-1]))]
    return np.array(values.flat[places], dtype=float)


def _window(frames: Sequence[DensityFrame], clouds: Sequence[ParticleFrame]) -> tuple[Array, Array]:
    """A box around nearly all of the mass at every time, with a margin where the mesh has one."""
    shares = [OUT_OF_VIEW, 1 - OUT_OF_VIEW]
    spans = [np.quantile(cloud.theta, shares, axis=0) for cloud in clouds]
    for frame in frames:
        sides = [_quantiles(frame.centres[..., d], _masses(frame), shares) for d in range(2)]
        spans.append(np.transpose(sides))
    lower, upper = np.min(spans, axis=(0, 1)), np.max(spans, axis=(0, 1))
    size = float(np.max(upper - lower)) or 1.0
    # A square suits a panel, unless the two coordinates have quite different scales.
    half = 0.58 * np.where(upper - lower > size / 4, size, np.maximum(upper - lower, 1e-6 * size))
    lower, upper = (lower + upper) / 2 - half, (lower + upper) / 2 + half
    if frames:
        lower = np.maximum(lower, np.min([f.vertices.min(axis=(0, 1)) for f in frames], axis=0))
        upper = np.minimum(upper, np.max([f.vertices.max(axis=(0, 1)) for f in frames], axis=0))
    return lower, upper


def _colours(frames: Sequence[DensityFrame], field: str, scale: str) -> Colours:
    """Levels are set by shares of the mass, since a density may be unbounded where there is little."""
    shares = [BELOW_SCALE, 0.5, 1 - ABOVE_SCALE]
    levels = np.array([_quantiles(_values(f, field), _masses(f), shares) for f in frames])
    faintest, typical, top = levels[:, 0].min(), levels[:, 1].min(), levels[:, 2].max()
    is_density = field.endswith("density")
    if scale == "log" or (scale == "auto" and is_density and top > 8 * typical):
        if not top > 0:
            raise ResultError(f"{field} is not positive, so it has no logarithmic scale")
        norm = LogNorm(np.clip(faintest, 1e-8 * top, 0.1 * top), top, clip=True)
        return Colours(norm, "magma", quantity(field), "both")
    if is_density:
        return Colours(Normalize(0, top), "magma", quantity(field), "max")
    foot = min(_quantiles(_values(f, field), _masses(f), [ABOVE_SCALE])[0] for f in frames)
    return Colours(Normalize(foot, top), "magma", quantity(field), "both")


def choose_view(
    frames: Sequence[DensityFrame],
    clouds: Sequence[ParticleFrame],
    field: str | None,
    scale: str,
    limits: Sequence[float] | None,
    streamlines: bool,
) -> View:
    if limits is None:
        lower, upper = _window(frames, clouds)
    else:
        lower, upper = np.array(limits[0::2], float), np.array(limits[1::2], float)
    if not frames:
        return View(lower, upper, "", None, False)
    field = field or ("density" if "density" in frames[0].fields else next(iter(frames[0].fields)))
    return View(lower, upper, field, _colours(frames, field, scale), streamlines)


def _cells_in(frame: DensityFrame, view: View) -> tuple[slice, slice]:
    """The smallest block of cells that covers the view."""
    v = frame.vertices
    corners = [v[:-1, :-1], v[1:, :-1], v[:-1, 1:], v[1:, 1:]]
    seen = (np.maximum.reduce(corners) > view.lower) & (np.minimum.reduce(corners) < view.upper)
    i, j = np.nonzero(seen.all(axis=-1))
    if len(i) == 0:
        raise ResultError("the limits of the view leave out the whole mesh")
    return slice(i.min(), i.max() + 1), slice(j.min(), j.max() + 1)


def _draw_field(axes: Axes, frame: DensityFrame, view: View, block: tuple[slice, slice]) -> None:
    """Cells finer than the pixels are averaged, since sampling them could miss a point mass."""
    assert view.colours is not None
    edges = [
        np.append(np.arange(s.start, s.stop, math.ceil((s.stop - s.start) / MOST_CELLS)), s.stop)
        for s in block
    ]

    def summed(cells: Array) -> Array:
        rows = np.add.reduceat(cells[block], edges[0][:-1] - edges[0][0], axis=0)
        return np.add.reduceat(rows, edges[1][:-1] - edges[1][0], axis=1)

    corners = frame.vertices[np.ix_(*edges)]
    axes.pcolormesh(
        corners[..., 0],
        corners[..., 1],
        summed(_values(frame, view.field) * frame.areas) / summed(frame.areas),
        norm=view.colours.norm,
        cmap=view.colours.cmap,
        rasterized=True,
    )


def _velocity_at(points: Array, frame: DensityFrame, block: tuple[slice, slice]) -> Array:
    """A weighted mean over the nearest cells, which serves any mesh. NaN outside it."""
    some = tuple(slice(s.start, s.stop, math.ceil((s.stop - s.start) / 200)) for s in block)
    centres, velocities = (a[some].reshape(-1, 2) for a in (frame.centres, frame["velocity"]))
    size = np.ptp(points, axis=0)
    distances, nearest = KDTree(centres / size).query(points / size, k=4)
    weights = 1 / (np.array(distances)[..., None] + 1e-9)
    means: Array = (weights * velocities[nearest]).sum(axis=1) / weights.sum(axis=1)
    v = frame.vertices
    outline = Path(np.concatenate([v[:, 0], v[-1], v[::-1, -1], v[0, ::-1]]))
    means[~outline.contains_points(points)] = np.nan
    return means


def _draw_flow(axes: Axes, frame: DensityFrame, view: View, block: tuple[slice, slice]) -> None:
    """Streamlines need a uniform grid, which the mesh need not be."""
    if min(s.stop - s.start for s in block) < 3:
        return
    x, y = np.linspace(view.lower, view.upper, 96).T
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    u, v = np.ma.masked_invalid(_velocity_at(points, frame, block)).T.reshape(2, len(y), len(x))
    axes.streamplot(x, y, u, v, density=0.7, color=(1, 1, 1, 0.45), linewidth=0.45, arrowsize=0.55)
    for arrow in axes.patches:
        arrow.set_in_layout(False)  # measuring them would take most of the layout's time


def draw_parameters(
    axes: Axes, frame: DensityFrame | None, cloud: ParticleFrame | None, view: View
) -> None:
    if frame is not None:
        block = _cells_in(frame, view)
        _draw_field(axes, frame, view, block)
        if view.streamlines and "velocity" in frame.fields and cloud is None:
            _draw_flow(axes, frame, view, block)
    if cloud is not None:
        count = len(cloud.theta)
        axes.scatter(
            cloud.theta[:, 0],
            cloud.theta[:, 1],
            s=float(np.clip(1500 / count, 0.4, 8)),
            color="tab:blue" if frame is None else "#5ff2e6",
            alpha=float(np.clip(4000 / count, 0.15, 0.9)),
            linewidths=0,
            rasterized=count > 5000,
        )
    axes.set(xlim=(view.lower[0], view.upper[0]), ylim=(view.lower[1], view.upper[1]))
    axes.set(xlabel=r"$\theta_1$", ylabel=r"$\theta_2$")
    width, height = view.upper - view.lower
    axes.set_box_aspect(height / width if 0.25 < height / width < 4 else 1)
