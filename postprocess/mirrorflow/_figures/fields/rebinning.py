"""Moves amounts from the cells of a mesh to the pixels of a panel, and keeps their sum.

Colouring each cell by its own value would miss the mass in a cell that is thinner than a pixel,
and would set the colour scale by values that nobody can see.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline, PchipInterpolator
from scipy.sparse import csr_array

from mirrorflow._output.cells import edges_of
from mirrorflow._types import Array

Corners = NDArray[np.complex128]  # (4, cells): x + iy at the corners 00, 10, 01 and 11

LONGEST_SIDE = 32  # pixels
SAMPLE_SPACING = 0.7  # pixels
THINNEST_BOX = 0.05  # pixels


def overlaps(edges: Array, pixel_edges: Array) -> "csr_array[np.float64]":
    """The share of each cell (a column) in each pixel (a row), along one axis."""
    pixels = len(pixel_edges) - 1
    cuts = np.concatenate([edges, pixel_edges])
    order = np.argsort(cuts, kind="stable")
    cell = np.cumsum(order < len(edges))[:-1] - 1
    pixel = np.cumsum(order >= len(edges))[:-1] - 1
    inside = (cell >= 0) & (cell < len(edges) - 1) & (pixel >= 0) & (pixel < pixels)
    cell, pixel, lengths = cell[inside], pixel[inside], np.diff(cuts[order])[inside]
    widths = np.diff(edges)[cell]
    shares = np.divide(lengths, widths, out=np.ones_like(lengths), where=widths > 0)
    return csr_array((shares, (pixel, cell)), shape=(pixels, len(edges) - 1))


def _sides(corners: Corners) -> tuple[Array, Array]:
    """The longer of the two sides in each direction of the mesh."""
    a, b, c, d = corners
    return np.maximum(abs(b - a), abs(d - c)), np.maximum(abs(c - a), abs(d - b))


def _visible_parts(corners: Corners, amounts: Array, shape: Sequence[int]) -> tuple[Corners, Array]:
    """Halves the long cells and drops what is out of view, so that the work follows the pixels."""
    kept: list[tuple[Corners, Array]] = []
    while corners.size:
        seen = np.isfinite(corners).all(axis=0)
        for along, count in zip((corners.real, corners.imag), shape, strict=True):
            seen &= (along.max(axis=0) >= 0) & (along.min(axis=0) <= count)
        first, second = _sides(corners)
        long = np.maximum(first, second) > LONGEST_SIDE
        kept.append((corners[:, seen & ~long], amounts[:, seen & ~long]))
        turned = np.where(first > second, corners, corners[[0, 2, 1, 3]])
        a, b, c, d = turned[:, seen & long]
        near, far = (a + b) / 2, (c + d) / 2
        corners = np.hstack([[a, near, c, far], [near, b, far, d]])
        amounts = np.tile(amounts[:, seen & long] / 2, 2)
    return np.hstack([part for part, _ in kept]), np.hstack([part for _, part in kept])


def _linear_weights(places: Array, count: int) -> Any:
    """The share of each place (a row) at the two nearest of the nodes 0 to count - 1 (the columns)."""
    knots = np.concatenate([[0.0], np.arange(count), [count - 1]])
    return BSpline.design_matrix(np.clip(places, 0, count - 1), knots, 1, extrapolate=True)


def _summed(amount: Array, across: Any, up: Any = None) -> Array:
    """The sum of the amounts at each node, from their shares along one axis or two."""
    return np.asarray(across.T @ amount if up is None else (across.T * amount @ up).toarray())


def _sampled(corners: Corners, amounts: Array, shape: Sequence[int]) -> Array:
    """Spreads points over each cell, and shares each among its four nearest pixels."""
    corners, amounts = _visible_parts(corners, amounts, shape)
    m, n = ((side / SAMPLE_SPACING).astype(int) + 1 for side in _sides(corners))
    cell = np.repeat(np.arange(len(m)), m * n)
    i, j = np.divmod(np.arange(len(cell)) - (np.cumsum(m * n) - m * n)[cell], n[cell])
    u, v = (i + 0.5) / m[cell], (j + 0.5) / n[cell]
    a, b, c, d = corners
    z = a[cell] + u * (b - a)[cell] + v * ((c - a)[cell] + u * (a - b - c + d)[cell])
    seen = (z.real >= 0) & (z.real <= shape[0]) & (z.imag >= 0) & (z.imag <= shape[1])
    if not seen.any():
        return np.zeros((len(amounts), *shape))
    across = _linear_weights(z.real[seen] - 0.5, shape[0])
    up = _linear_weights(z.imag[seen] - 0.5, shape[1])
    return np.array([_summed(each, across, up) for each in (amounts / (m * n))[:, cell[seen]]])


def deposit(
    vertices: Array, amounts: Sequence[Array], window: Array, shape: Sequence[int]
) -> Array:
    """The part of each of the cells' `amounts` in each pixel: (len(amounts), *shape).

    The rows of `window` are its lower and upper corners. The result is exact on a rectilinear mesh.
    """
    places = (vertices - window[0]) / (window[1] - window[0]) * shape
    if edges_of(vertices):
        across = overlaps(places[:, 0, 0], np.arange(shape[0] + 1.0))
        up = overlaps(places[0, :, 1], np.arange(shape[1] + 1.0))
        return np.array([(up @ (across @ amount).T).T for amount in amounts])
    z = places[..., 0] + 1j * places[..., 1]
    corners = np.reshape([z[:-1, :-1], z[1:, :-1], z[:-1, 1:], z[1:, 1:]], (4, -1))
    return _sampled(corners, np.reshape(amounts, (len(amounts), -1)), shape)


def deposit_smoothly(
    edges: Sequence[Array], masses: Array, window: Array, shape: Sequence[int]
) -> Array:
    """The masses of a rectilinear mesh in each pixel, without steps between the cells.

    Along each axis in turn, the cumulative mass is interpolated by monotone cubics (Fritsch and
    Carlson 1980). So every cell keeps its own mass, and no pixel gets a negative one.
    """

    def spread(amounts: Array, axis: int) -> Array:
        below = np.insert(amounts.cumsum(axis), 0, 0, axis)
        places = np.linspace(window[0, axis], window[1, axis], shape[axis] + 1)
        ends = edges[axis][[0, -1]]
        with np.errstate(all="ignore"):  # the harmonic mean of slopes may overflow in a far tail
            cumulative = PchipInterpolator(edges[axis], below, axis)(places.clip(*ends))
        return np.maximum(np.diff(cumulative, axis=axis), 0)

    # The order of the axes matters slightly, and a picture should not depend on it.
    return (spread(spread(masses, 0), 1) + spread(spread(masses, 1), 0)) / 2


def deposit_boxes(bounds: Sequence[Array], amounts: Sequence[Array], shape: Sequence[int]) -> Array:
    """Spreads amounts evenly over boxes, which may overlap, at a cost that ignores their sizes.

    For each axis, `bounds` has the boxes' lower and upper ends in units of pixels. A box is a
    product of steps up and down, so its corners are deposited, and then summed along each axis.
    """
    steps = []
    for (lower, upper), count in zip(bounds, shape, strict=True):
        width = np.maximum(upper - lower, THINNEST_BOX)  # rounding would swamp a thinner one
        start = np.clip((lower + upper - width) / 2, 0, count - width)
        rise, fall = (_linear_weights(end, count + 1) for end in (start, start + width))
        steps.append((rise - fall) / width[:, None])
    images = np.array([_summed(amount, *steps) for amount in amounts])
    for axis in range(len(shape)):
        images = np.delete(images.cumsum(axis + 1), -1, axis + 1)
    return images


def quantiles(values: Array, weights: Array, shares: Sequence[float]) -> Array:
    """The values below which these shares of the weight lie."""
    order = np.argsort(values, axis=None)
    below = np.cumsum(weights.flat[order])
    places = order[np.searchsorted(below, np.multiply(shares, below[-1]))]
    return np.array(values.flat[places], dtype=float)
