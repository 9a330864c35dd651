"""Which part of the plane a panel shows, and which panels can share a view or a scale.

A window is an array whose two rows are its lower and upper corners.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from mirrorflow._figures.fields.meshes import Mesh
from mirrorflow._figures.fields.rebinning import quantiles
from mirrorflow._figures.fields.scenes import State
from mirrorflow._figures.settings import settings_of
from mirrorflow._types import Array

OUT_OF_VIEW = 2e-3  # the share of the mass that may fall off each side
MARGIN = 1.12
MOST_SHRINKING = 2.6  # of a panel's content by a shared view
# Mass that lies in so few cells is a point, of which a close view would show only those cells.
POINT_CELLS = 25
CELLS_AROUND_POINT = 20


def union(windows: Sequence[Array]) -> Array:
    return np.array([np.min(windows, axis=(0, 1)), np.max(windows, axis=(0, 1))])


def largest_group(windows: Sequence[Array], sizes: Array, ratio: float) -> list[int]:
    """The most windows, of neighbouring sizes, whose union is within `ratio` of each one's size.

    `sizes` has a row for each window. Fewer than two windows are no group.
    """
    order = [int(k) for k in np.argsort(sizes.prod(axis=1), kind="stable")]
    best: list[int] = []
    for start in range(len(order)):
        if len(order) - start < len(best):
            break
        group, whole, least = [], windows[order[start]], sizes[order[start]]
        for k in order[start:]:
            wider, smaller = union([whole, windows[k]]), np.minimum(least, sizes[k])
            if (wider[1] - wider[0] <= ratio * smaller).all():
                group.append(k)
                whole, least = wider, smaller
        best = max(group, best, key=len)
    return sorted(best) if len(best) > 1 else []


def mesh_span(mesh: Mesh) -> tuple[Array, Array]:
    """A window around nearly all of the mass, and the least sides of a useful view of it."""
    v = mesh.vertices
    corners = [v[at] for at in itertools.product((slice(-1), slice(1, None)), repeat=v.shape[-1])]
    held = mesh.masses > 1e-5 * mesh.masses.mean()  # sorting the empty cells would be slow
    lower, upper = np.minimum.reduce(corners)[held], np.maximum.reduce(corners)[held]
    masses = mesh.masses[held]
    span = [
        [quantiles(values[:, d], masses, [share])[0] for d in range(v.shape[-1])]
        for values, share in ((lower, OUT_OF_VIEW), (upper, 1 - OUT_OF_VIEW))
    ]
    is_point = np.sort(masses)[-POINT_CELLS:].sum() > 0.99 * masses.sum()
    return np.array(span), is_point * CELLS_AROUND_POINT * (upper - lower)[masses.argmax()]


def points_span(points: Array) -> Array:
    return np.quantile(points, [OUT_OF_VIEW, 1 - OUT_OF_VIEW], axis=0)


def _sides(span: Array) -> Array:
    """A square suits a panel, unless the two coordinates have quite different scales."""
    sides = span[1] - span[0]
    size = float(sides.max()) or 1.0
    return np.where((sides > size / 6) | (sides < 1e-6 * size), size, sides)


def _framed(span: Array, least: Array, states: Sequence[State]) -> Array:
    """Adds a margin, and slides the window over the meshes if they have room for it."""
    centre = span.mean(axis=0)
    half = np.maximum(MARGIN * (span[1] - span[0]), least / 2) / 2
    sides = _sides(np.array([centre - half, centre + half]))
    meshes = [state.mesh.vertices.reshape(-1, 2) for state in states if state.mesh]
    if not meshes:
        return np.array([centre - sides / 2, centre + sides / 2])
    box = union([span, *(np.array([v.min(axis=0), v.max(axis=0)]) for v in meshes)])
    room = box[1] - box[0]
    periodic = any("periodic" in settings_of(s.scene.main).get("mesh.boundary", "") for s in states)
    sides = np.minimum(sides, room if periodic else room.max())
    slack = np.maximum(room - sides, 0) / 2
    centre = np.clip(centre, box.mean(axis=0) - slack, box.mean(axis=0) + slack)
    return np.array([centre - sides / 2, centre + sides / 2])


def choose_windows(panels: Sequence[Sequence[State]]) -> tuple[list[Array], list[int]]:
    """A window for each panel that suits all of its states, and the panels that share theirs.

    Only panels over the same pair of coordinates share one.
    """
    spans, floors = [], []
    for states in panels:
        meshes = [mesh_span(state.mesh) for state in states if state.mesh]
        clouds = [points_span(state.points) for state in states if state.points is not None]
        spans.append(union([span for span, _ in meshes] + clouds))
        floors.append(np.min([least for _, least in meshes], axis=0) if meshes else np.zeros(2))
    sizes = np.maximum([_sides(span) for span in spans], floors)
    windows = [_framed(*each) for each in zip(spans, floors, panels, strict=True)]
    pairs = [states[0].scene.pair for states in panels]
    sharing = []
    for pair in dict.fromkeys(pairs):
        alike = [k for k, each in enumerate(pairs) if each == pair]
        chosen = largest_group([spans[k] for k in alike], sizes[alike], MOST_SHRINKING)
        group = alike if len(alike) == 1 else [alike[k] for k in chosen]
        if group:
            states = [state for k in group for state in panels[k]]
            floor = np.min([floors[k] for k in group], axis=0)
            shared = _framed(union([spans[k] for k in group]), floor, states)
            windows = [shared if k in group else own for k, own in enumerate(windows)]
        sharing += group
    return windows, sorted(sharing)
