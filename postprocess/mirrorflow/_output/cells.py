"""The cells of a mesh with d axes, from its vertices: an array (n1 + 1, ..., nd + 1, d)."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from mirrorflow._types import Array

GAUSS_NODES = (0.5 - 0.5 / math.sqrt(3), 0.5 + 0.5 / math.sqrt(3))


def edges_of(vertices: Array) -> tuple[Array, ...] | None:
    """The coordinates along each axis, if the mesh is rectilinear."""
    edges = []
    for axis in range(vertices.shape[-1]):
        places = np.moveaxis(vertices[..., axis], axis, -1)
        edges.append(places[(0,) * (places.ndim - 1)])
        if not (places == edges[-1]).all():
            return None
    return tuple(edges)


def vertices_of(edges: Sequence[Array]) -> Array:
    return np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)


def _between(values: Array, axis: int, share: float = 0.5) -> Array:
    along = np.moveaxis(values, axis, 0)
    return np.moveaxis((1 - share) * along[:-1] + share * along[1:], 0, axis)


def centres_of(vertices: Array) -> Array:
    """The mean of each cell's corners."""
    return reduce(_between, range(vertices.shape[-1]), vertices)


def tangents_of(vertices: Array, place: Sequence[float] = (0.5, 0.5, 0.5)) -> list[Array]:
    """The Jacobian's columns, at a place in the unit cube, of the multilinear map onto each cell."""
    axes = range(vertices.shape[-1])
    tangents = [np.diff(vertices, axis=axis) for axis in axes]
    for axis, other in itertools.permutations(axes, 2):
        tangents[axis] = _between(tangents[axis], other, place[other])
    return tangents


def determinant(columns: Sequence[Array]) -> Array:
    if len(columns) == 1:
        return columns[0][..., 0]
    a, b, *rest = columns
    if not rest:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return np.asarray(np.einsum("...k,...k", np.cross(a, b), rest[0]))


def volumes_of(vertices: Array) -> Array:
    """Of the multilinear cells. Along each axis their Jacobian's determinant has degree d - 1."""
    if edges := edges_of(vertices):
        return np.asarray(reduce(np.multiply.outer, map(np.diff, edges)))
    if vertices.shape[-1] == 2:
        return determinant(tangents_of(vertices))
    places = itertools.product(GAUSS_NODES, repeat=3)
    return np.asarray(sum(determinant(tangents_of(vertices, place)) for place in places) / 8)
