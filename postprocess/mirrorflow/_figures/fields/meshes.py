"""A frame's mesh in the coordinates that are drawn, and its marginals over some of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirrorflow._figures.fields.mirror_map import mirror_map
from mirrorflow._figures.fields.points import plane_histogram
from mirrorflow._figures.fields.rebinning import deposit_boxes, quantiles
from mirrorflow._figures.layout import labels
from mirrorflow._figures.options import Options
from mirrorflow._output import cells
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

BINS = 200  # along a side of the marginal of curved cells
OUTLIERS = 2e-4  # the share of the mass on each side that lies beyond those bins
# A cell with less than this share of the fullest one's mass has no mean of a field, or streamlines.
EMPTY, UNSEEN = 1e-9, 1e-4
CANCELLED = 5e-3  # a mean velocity below this share of the mean speed is rounding, or sampling


@dataclass(frozen=True, eq=False)
class Mesh:
    """One field of a frame. The vertices and the velocity are in the coordinates that are drawn."""

    vertices: Array
    masses: Array
    field: str = "density"
    values: Array | None = None
    """The field, or the lengths of its vectors. None if it is the mass over the volume."""
    velocity: Array | None = None
    has_masses: bool = True
    """In a frame that was written without a density, the cells count by their volumes."""
    is_marginal: bool = False
    """Whether the frame had further coordinates, over which the field is now a mean."""

    @property
    def label(self) -> str:
        name = labels.quantity(self.field)
        if not self.is_marginal:
            return name
        return labels.MARGINAL if self.values is None else f"mean {name}"

    def swapped(self) -> "Mesh":
        """The same plane mesh, with the second coordinate across."""
        return replace(
            self,
            vertices=self.vertices.swapaxes(0, 1)[..., ::-1],
            masses=self.masses.T,
            values=None if self.values is None else self.values.T,
            velocity=None if self.velocity is None else self.velocity.swapaxes(0, 1)[..., ::-1],
        )


def _mirror_velocity(theta: Array, omega: Array, velocity: Array) -> Array:
    """dω/dt from dθ/dt, by way of the rates at which a point crosses the cells (Cramer's rule)."""
    sides = cells.tangents_of(theta)
    total = sum(
        cells.determinant([*sides[:axis], velocity, *sides[axis + 1 :]])[..., None] * mirror_side
        for axis, mirror_side in enumerate(cells.tangents_of(omega))
    )
    with np.errstate(all="ignore"):  # a cell without volume gets NaN, where no streamline goes
        return np.asarray(total / cells.determinant(sides)[..., None])


def mesh_of(result: Output, time: float, options: Options) -> Mesh:
    frame = result.frames.at(time)
    vertices, omega, velocity = frame.vertices, frame.mirror_vertices, frame.fields.get("velocity")
    has_masses = "density" in frame.fields or (
        omega is not None and "mirror_density" in frame.fields
    )
    if options.mirror:
        vertices = mirror_map(result.case["potential"], vertices) if omega is None else omega
        if velocity is not None:
            velocity = _mirror_velocity(frame.vertices, vertices, velocity)
    # Once the characteristics can no longer trace the density, a frame counts their points in cells
    # that cover the whole box. By then the mass is often in filaments, which fill much finer cells.
    is_counted = result.particles and time > result.summary.get("density_traced_until", -1) * (
        1 + 1e-9
    )
    if is_counted and options.field is None and velocity is None:
        area = float(np.median(np.abs(cells.volumes_of(vertices))))
        if finer := plane_histogram(result.particles.at(time), options.mirror, area):
            return Mesh(cells.vertices_of(finer[0]), finer[1], options.density)
    masses = np.maximum(frame.masses, 0) if has_masses else np.abs(cells.volumes_of(vertices))
    field = options.field or (options.density if has_masses else next(iter(frame.fields)))
    values = None if has_masses and field == options.density else frame[field]
    if values is not None and values.ndim > masses.ndim:
        values = np.linalg.norm(values, axis=-1)
    return Mesh(vertices, masses, field, values, velocity, has_masses)


def _binned(mesh: Mesh, axes: Sequence[int], amounts: Sequence[Array]) -> tuple[list[Array], Array]:
    """Sums curved cells into bins, each as a box about its centre.

    Along each axis the box spans what the cell's longest tangent does, so neighbours' boxes meet.
    """
    held = mesh.masses > EMPTY * mesh.masses.mean()
    centres = cells.centres_of(mesh.vertices)[held][:, axes].T
    sides = np.max(
        [np.abs(each[held][:, axes].T) for each in cells.tangents_of(mesh.vertices)], axis=0
    )
    edges, bounds = [], []
    for lower, upper in zip(centres - sides / 2, centres + sides / 2, strict=True):
        (first,) = quantiles(lower, mesh.masses[held], [OUTLIERS])
        (last,) = quantiles(upper, mesh.masses[held], [1 - OUTLIERS])
        edges.append(np.unique([lower.min(), *np.linspace(first, last, BINS + 1), upper.max()]))
        bounds.append(np.interp([lower, upper], edges[-1], np.arange(len(edges[-1]))))
    shape = [len(along) - 1 for along in edges]
    return edges, deposit_boxes(bounds, [amount[held] for amount in amounts], shape)


def marginal_of(mesh: Mesh, axes: Sequence[int]) -> Mesh:
    """The mass over some axes, in their order, and the field's mean over the others.

    The means are by mass, so the velocity is the one that carries the marginal. The sums are exact
    on a rectilinear mesh.
    """
    values = [] if mesh.values is None else [mesh.values]
    if mesh.velocity is not None:
        parts = [mesh.velocity[..., axis] for axis in axes]
        values += [*parts, np.linalg.norm(parts, axis=0)]
    amounts = [mesh.masses, *(np.where(np.isfinite(v), v, 0) * mesh.masses for v in values)]
    if every := cells.edges_of(mesh.vertices):
        edges = [every[axis] for axis in axes]
        rule = "ijk"[: len(every)] + "->" + "".join("ijk"[axis] for axis in axes)
        sums = np.array([np.einsum(rule, amount) for amount in amounts])
    else:
        edges, sums = _binned(mesh, axes, amounts)
    masses, *totals = sums
    means = [total / np.where(masses > EMPTY * masses.max(), masses, np.nan) for total in totals]
    mean = velocity = None
    if mesh.values is not None:
        mean = np.nan_to_num(means[0]) if mesh.field.endswith("density") else means[0]
    if mesh.velocity is not None:
        velocity = np.stack(means[-1 - len(axes) : -1], axis=-1)
        velocity[np.linalg.norm(velocity, axis=-1) < CANCELLED * means[-1]] = 0
        velocity[masses < UNSEEN * masses.max()] = np.nan
    vertices, masses = cells.vertices_of(edges), np.maximum(masses, 0)
    return Mesh(vertices, masses, mesh.field, mean, velocity, mesh.has_masses, is_marginal=True)
