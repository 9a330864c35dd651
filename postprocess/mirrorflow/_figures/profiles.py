"""The mass along one coordinate, from a mesh or from points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirrorflow._errors import ResultError
from mirrorflow._figures import labels, pictures, states, windows
from mirrorflow._figures.meshes import Mesh, marginal_of, mesh_of
from mirrorflow._figures.options import Options, are_ranges
from mirrorflow._figures.pixels import overlaps
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

BINS = 400  # across a panel, at most


@dataclass(frozen=True, eq=False)
class Profile:
    edges: Array
    masses: Array
    span: Array
    """The interval that holds nearly all of the mass."""
    field: str
    label: str
    values: Array | None = None
    """The field in each cell, unless that is the mass over the length."""
    is_histogram: bool = False

    @property
    def is_point(self) -> bool:
        """Whether the mass is in so few cells that its density's height means nothing."""
        return self.values is None and np.sort(self.masses)[-4:].sum() > 0.999 * self.masses.sum()

    def within(self, edges: Array) -> tuple[Array, Array]:
        """The mass between some other edges, and the field's mean there."""
        shares = overlaps(self.edges, edges)
        masses = np.asarray(shares @ self.masses)
        if self.values is None:
            return masses, masses / np.diff(edges)
        lengths = np.diff(self.edges)
        covered, totals = np.asarray([shares @ lengths, shares @ (lengths * self.values)])
        return masses, totals / np.where(covered > 0, covered, np.nan)

    def curve(self, span: Array) -> tuple[Array, Array]:
        """The field at the centres of the cells that cover a span, of which thin ones are merged."""
        every, least = self.edges, np.ptp(span) / BINS
        first, last = np.searchsorted(every, span)
        chosen, end = [max(int(first) - 2, 0)], min(int(last) + 1, len(every) - 1)
        while (following := int(np.searchsorted(every, every[chosen[-1]] + least))) < end:
            chosen.append(max(following, chosen[-1] + 1))
        edges = np.unique(every[[*chosen, end]])
        return (edges[1:] + edges[:-1]) / 2, self.within(edges)[1]


def require_interval(limits: Sequence[float] | None) -> None:
    if limits is not None and not are_ranges(limits, 1):
        raise ValueError("the limits of one coordinate are two numbers: left < right")


def _padded(span: Array) -> Array:
    margin = 0.06 * np.ptp(span) or 0.5
    return np.array([span[0] - margin, span[1] + margin])


def view_of(profiles: Sequence[Profile], limits: Sequence[float] | None) -> Array:
    """The first two of the user's limits, or else an interval around the mass."""
    if limits is None:
        return _common_span(profiles)
    if not any(each.edges[0] < limits[1] and limits[0] < each.edges[-1] for each in profiles):
        raise ResultError("the limits of the view leave out the whole mesh")
    return np.array(limits[:2], dtype=float)


def _common_span(profiles: Sequence[Profile]) -> Array:
    """Of all their mass, with a margin as far as there are cells."""
    spans = np.array([each.span for each in profiles])
    ends = np.array([each.edges[[0, -1]] for each in profiles])
    return np.asarray(
        np.clip(_padded(np.array([spans.min(), spans.max()])), ends.min(), ends.max())
    )


def histogram(values: Array, label: str = labels.MARGINAL) -> Profile:
    span = windows.points_span(values)
    if np.ptp(span) <= 1e-9 * np.abs(span).max():  # a point, but for rounding
        span = np.full(2, span[0])
    bins = int(np.clip(2.5 * len(values) ** (1 / 3), 10, BINS))  # about Rice's rule
    left, right = _padded(span)
    counts, edges = np.histogram(values, bins, (left, right))
    return Profile(edges, counts / len(values), span, "density", label, is_histogram=True)


def along(mesh: Mesh, axis: int, options: Options) -> Profile:
    if len(mesh.frame.cells) > 1:
        if mesh.stored_masses is None:
            raise ResultError("the frames have no density, and so no marginals")
        mesh = marginal_of(mesh, [axis])
    field, label = pictures.field_name(mesh, options), pictures.field_label(mesh, options)
    values = None
    if field == "velocity" and mesh.velocity is not None:  # along a line it has a sign
        values, label = mesh.velocity[:, 0], "mean velocity" if mesh.is_marginal else "velocity"
    elif not pictures.shows_mass(mesh, options):
        values = mesh.scalar(field)
    span = windows.mesh_span(mesh)[0][:, 0]
    return Profile(mesh.frame.vertices[:, 0], mesh.masses, span, field, label, values)


def profile_of(run: Output, time: float, number: int, options: Options) -> Profile:
    states.require_coordinates(run, [number])
    if states.has_mesh(run):
        return along(mesh_of(run, time, options.mirror, options.field), number - 1, options)
    values = states.points_of(run, time, options.mirror, [number])[:, 0]
    own = labels.quantity("mirror_density" if options.mirror else "density")
    return histogram(values, own if run.dimension == 1 else labels.MARGINAL)
