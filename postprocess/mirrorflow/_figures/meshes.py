"""A frame's mesh in the coordinates that are drawn, and its marginals over some of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mirrorflow._figures import counts
from mirrorflow._figures.mirror_map import mirror_map
from mirrorflow._figures.pixels import deposit_boxes, quantiles
from mirrorflow._output.cells import centres_of, determinant, edges_of, tangents_of, vertices_of
from mirrorflow._output.folder import Output
from mirrorflow._output.frames import DensityFrame
from mirrorflow._types import Array

BINS = 200  # along a side of the marginal of curved cells
OUTLIERS = 2e-4  # the share of the mass on each side that lies beyond those bins
# A cell with less than this share of the fullest one's mass has no mean of a field, or streamlines.
EMPTY, UNSEEN = 1e-9, 1e-4
CANCELLED = 5e-3  # a mean velocity below this share of the mean speed is rounding, or sampling


@dataclass(frozen=True, eq=False)
class Mesh:
    """A frame whose `vertices` are the coordinates that are drawn."""

    frame: DensityFrame
    stored_masses: Array | None
    """None for a frame that was written without a density."""
    velocity: Array | None
    """In the coordinates that are drawn."""
    is_marginal: bool = False
    """Whether the frame had further coordinates, over which its fields are now means."""

    @cached_property
    def masses(self) -> Array:
        """Cells count by their volume where their mass is unknown."""
        if self.stored_masses is None:
            return np.abs(self.frame.volumes)
        return np.maximum(self.stored_masses, 0)

    def scalar(self, field: str) -> Array:
        """A field's values, or the lengths of its vectors."""
        values = self.frame[field]
        return np.linalg.norm(values, axis=-1) if values.ndim > len(self.frame.cells) else values

    def swapped(self) -> "Mesh":
        """The same plane mesh, with the second coordinate across."""
        fields = {name: values.swapaxes(0, 1) for name, values in self.frame.fields.items()}
        vertices = self.frame.vertices.swapaxes(0, 1)[..., ::-1]
        return Mesh(
            replace(self.frame, vertices=vertices, mirror_vertices=None, fields=fields),
            None if self.stored_masses is None else self.stored_masses.T,
            None if self.velocity is None else self.velocity.swapaxes(0, 1)[..., ::-1],
        )


def _mirror_velocity(theta: Array, omega: Array, velocity: Array) -> Array:
    """dω/dt from dθ/dt, by way of the rates at which a point crosses the cells (Cramer's rule)."""
    sides = tangents_of(theta)
    total = sum(
        determinant([*sides[:axis], velocity, *sides[axis + 1 :]])[..., None] * mirror_side
        for axis, mirror_side in enumerate(tangents_of(omega))
    )
    with np.errstate(all="ignore"):  # a cell without volume gets NaN, where no streamline goes
        return np.asarray(total / determinant(sides)[..., None])


def _stored_mesh(result: Output, time: float, mirror: bool) -> Mesh:
    frame = result.frames.at(time)
    omega = frame.mirror_vertices
    known = "density" in frame.fields or (omega is not None and "mirror_density" in frame.fields)
    masses, velocity = frame.masses if known else None, frame.fields.get("velocity")
    if not mirror:
        return Mesh(frame, masses, velocity)
    if omega is None:
        omega = mirror_map(result.case["potential"], frame.vertices)
    if velocity is not None:
        velocity = _mirror_velocity(frame.vertices, omega, velocity)
    return Mesh(replace(frame, vertices=omega), masses, velocity)


def mesh_of(result: Output, time: float, mirror: bool, field: str | None = None) -> Mesh:
    """`field` is the cell data that will be drawn, if that is not the mass."""
    mesh = _stored_mesh(result, time, mirror)
    if field is None and mesh.velocity is None and counts.is_counted(result, time):
        finer = counts.recounted(result.particles.at(time), mesh.frame, mirror)
        return mesh if finer is None else Mesh(*finer, None)
    return mesh


def _binned(
    mesh: Mesh, axes: Sequence[int], amounts: Sequence[Array]
) -> tuple[list[Array], list[Array]]:
    """Sums curved cells into bins, each as a box about its centre.

    Along each axis the box spans what the cell's longest tangent does, so neighbours' boxes meet.
    """
    held = mesh.masses > EMPTY * mesh.masses.mean()
    drawn = mesh.frame.vertices
    centres = centres_of(drawn)[held][:, axes].T
    sides = np.max([np.abs(each[held][:, axes].T) for each in tangents_of(drawn)], axis=0)
    edges, bounds = [], []
    for lower, upper in zip(centres - sides / 2, centres + sides / 2, strict=True):
        (first,) = quantiles(lower, mesh.masses[held], [OUTLIERS])
        (last,) = quantiles(upper, mesh.masses[held], [1 - OUTLIERS])
        edges.append(np.unique([lower.min(), *np.linspace(first, last, BINS + 1), upper.max()]))
        bounds.append(np.interp([lower, upper], edges[-1], np.arange(len(edges[-1]))))
    shape = [len(along) - 1 for along in edges]
    return edges, deposit_boxes(bounds, [amount[held] for amount in amounts], shape)


def marginal_of(mesh: Mesh, axes: Sequence[int]) -> Mesh:
    """The mass over some axes, in their order, and each field's mean over the others.

    The means are by mass, so the velocity is the one that carries the marginal. The sums are exact
    on a rectilinear mesh.
    """
    values = [mesh.scalar(name) for name in mesh.frame.fields]
    if mesh.velocity is not None:
        parts = [mesh.velocity[..., axis] for axis in axes]
        values += [*parts, np.linalg.norm(parts, axis=0)]
    amounts = [mesh.masses, *(np.where(np.isfinite(v), v, 0) * mesh.masses for v in values)]
    if every := edges_of(mesh.frame.vertices):
        edges = [every[axis] for axis in axes]
        rule = "ijk"[: len(every)] + "->" + "".join("ijk"[axis] for axis in axes)
        sums = [np.einsum(rule, amount) for amount in amounts]
    else:
        edges, sums = _binned(mesh, axes, amounts)
    masses, *totals = sums
    means = [total / np.where(masses > EMPTY * masses.max(), masses, np.nan) for total in totals]
    fields = {
        name: np.nan_to_num(mean) if name.endswith("density") else mean
        for name, mean in zip(mesh.frame.fields, means, strict=False)
    }
    velocity = None
    if mesh.velocity is not None:
        velocity = np.stack(means[len(fields) : -1], axis=-1)
        velocity[np.linalg.norm(velocity, axis=-1) < CANCELLED * means[-1]] = 0
        velocity[masses < UNSEEN * masses.max()] = np.nan
    frame = DensityFrame(mesh.frame.time, vertices_of(edges), None, fields)
    return Mesh(frame, None if mesh.stored_masses is None else masses, velocity, is_marginal=True)
