"""The mass along one coordinate, from a mesh or from points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mirrorflow._errors import ResultError
from mirrorflow._figures.fields import points, scenes, windows
from mirrorflow._figures.fields.meshes import Mesh, marginal_of, mesh_of
from mirrorflow._figures.fields.rebinning import overlaps
from mirrorflow._figures.layout import labels
from mirrorflow._figures.options import Options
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


def _padded(left: float, right: float) -> tuple[float, float]:
    margin = 0.06 * (right - left) or 0.5
    return left - margin, right + margin


def view_of(profiles: Sequence[Profile], limits: Sequence[float] | None) -> Array:
    """The first two of the user's limits, or else an interval around the mass."""
    ends = np.array([each.edges[[0, -1]] for each in profiles])
    if limits is None:
        spans = np.array([each.span for each in profiles])
        return np.asarray(np.clip(_padded(spans.min(), spans.max()), ends.min(), ends.max()))
    if not ((ends[:, 0] < limits[1]) & (limits[0] < ends[:, 1])).any():
        raise ResultError("the limits of the view leave out the whole mesh")
    return np.array(limits[:2], dtype=float)


def profile_of_points(values: Array, label: str = labels.MARGINAL) -> Profile:
    span = windows.points_span(values)
    if np.ptp(span) <= 1e-9 * np.abs(span).max():  # a point, but for rounding
        span = np.full(2, span[0])
    counts, edges = np.histogram(values, BINS, _padded(*span))
    raw = Profile(edges, counts / len(values), span, "density", label)
    bins = max(2.5 * len(values) ** (1 / 3), 10)  # about Rice's rule
    return raw if raw.is_point else replace(raw, masses=points.smoothed(raw.masses, BINS / bins))


def profile_of_mesh(mesh: Mesh, axis: int) -> Profile:
    if mesh.masses.ndim > 1:
        if not mesh.has_masses:
            raise ResultError("the frames have no density, and so no marginals")
        mesh = marginal_of(mesh, [axis])
    values, label = mesh.values, mesh.label
    if mesh.field == "velocity" and mesh.velocity is not None:  # along a line it has a sign
        values, label = mesh.velocity[:, 0], "mean velocity" if mesh.is_marginal else "velocity"
    span = windows.mesh_span(mesh)[0][:, 0]
    return Profile(mesh.vertices[:, 0], mesh.masses, span, mesh.field, label, values)


def profile_of(run: Output, time: float, number: int, options: Options) -> Profile:
    points.require_coordinates(run, [number])
    if scenes.has_mesh(run):
        return profile_of_mesh(mesh_of(run, time, options), number - 1)
    values = points.points_of(run, time, options.mirror, [number])[:, 0]
    label = labels.quantity(options.density) if run.dimension == 1 else labels.MARGINAL
    return profile_of_points(values, label)
