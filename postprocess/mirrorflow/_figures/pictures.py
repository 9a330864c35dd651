"""A field as the pixels of a panel, and the levels between which it is worth colouring."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import convolve1d

from mirrorflow._errors import ResultError
from mirrorflow._figures import labels
from mirrorflow._figures.fitting import inches
from mirrorflow._figures.meshes import Mesh
from mirrorflow._figures.options import Options
from mirrorflow._figures.pixels import deposit, quantiles
from mirrorflow._types import Array

PIXELS_AN_INCH = 180
# Mass is spread over this many pixels, about a point, so that a line of it shows even at 72 dpi.
THINNEST = 3

# The shares of the mass that may fall off each end of the colours.
BELOW_SCALE = 4e-2
ABOVE_SCALE = 5e-3
# Where the mass is in points and lines, those shares would leave the rest of the panel dark. So
# these shares of the pixels are brightest, and lit at all, as long as they hold some mass.
BRIGHTEST = 1e-3
LIT = 0.15
NEGLIGIBLE = 2e-3


def pixel_counts(axes: Axes) -> tuple[int, int]:
    side = min(inches(axes))
    count = int(np.clip(PIXELS_AN_INCH * side, 120, 480))
    return count, count


def _own_density(options: Options) -> str:
    """The field that is the mass over the area as it is drawn."""
    return "mirror_density" if options.mirror else "density"


def field_name(mesh: Mesh, options: Options) -> str:
    if options.field:
        return options.field
    return next(iter(mesh.frame.fields)) if mesh.stored_masses is None else _own_density(options)


def shows_mass(mesh: Mesh, options: Options) -> bool:
    return field_name(mesh, options) == _own_density(options) and mesh.stored_masses is not None


def field_label(mesh: Mesh, options: Options) -> str:
    name = labels.quantity(field_name(mesh, options))
    if not mesh.is_marginal:
        return name
    return labels.MARGINAL if shows_mass(mesh, options) else f"mean {name}"


@dataclass(frozen=True, eq=False)
class Picture:
    field: str
    values: Array
    """Outside the mesh a density is zero, and any other field is NaN."""
    masses: Array
    label: str

    @property
    def is_density(self) -> bool:
        return self.field.endswith("density")

    def levels(self) -> Array | None:
        """The faintest, the typical and the highest value to tell apart, if any mass is in view."""
        held = (self.masses > 0) & np.isfinite(self.values)
        if not held.any():
            return None
        values, masses = self.values[held], self.masses[held]
        if not self.is_density:
            return quantiles(values, masses, [ABOVE_SCALE, 0.5, 1 - ABOVE_SCALE])
        least, foot, typical, top = quantiles(
            values, masses, [NEGLIGIBLE, BELOW_SCALE, 0.5, 1 - ABOVE_SCALE]
        )
        lit, brightest = np.quantile(self.values, [1 - LIT, 1 - BRIGHTEST])
        foot = min(foot, max(lit, least))
        top = min(top, max(brightest, 10 * foot))
        return np.array([foot, min(typical, top), top])


def picture_of(mesh: Mesh, window: Array, shape: tuple[int, int], options: Options) -> Picture:
    field, areas = field_name(mesh, options), np.abs(mesh.frame.volumes)
    amounts = [mesh.masses, areas]
    is_mass = shows_mass(mesh, options)
    if not is_mass:
        amounts.append(areas * mesh.scalar(field))
    sums = deposit(mesh.frame.vertices, amounts, window, shape)
    for axis in (1, 2):
        sums = convolve1d(sums, np.full(THINNEST, 1 / THINNEST), axis)
    pixel = np.prod((window[1] - window[0]) / shape)
    # Dividing by the area that arrived, where that is about a pixel's, cancels the sampling's moiré.
    area = np.where(sums[1] > 0.9 * pixel, sums[1], pixel)
    if field.endswith("density"):
        values = np.maximum(sums[0 if is_mass else 2], 0) / area
    else:
        values = np.divide(sums[2], sums[1], out=np.full(shape, np.nan), where=sums[1] > 0)
    return Picture(field, values, sums[0], field_label(mesh, options))


def require_overlap(meshes: list[Mesh], window: Array) -> None:
    for mesh in meshes:
        corners = mesh.frame.vertices.reshape(-1, 2)
        if (corners.max(axis=0) > window[0]).all() and (corners.min(axis=0) < window[1]).all():
            return
    if meshes:
        raise ResultError("the limits of the view leave out the whole mesh")
