"""A field as the pixels of a panel, and the levels between which it is worth colouring."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import convolve1d

from mirrorflow._errors import ResultError
from mirrorflow._figures.fields.meshes import Mesh
from mirrorflow._figures.fields.rebinning import deposit, deposit_smoothly, quantiles
from mirrorflow._figures.layout.fitting import inches
from mirrorflow._output.cells import edges_of, volumes_of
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


def pixel_count(axes: Axes) -> int:
    """Along each side of the panel."""
    return int(np.clip(PIXELS_AN_INCH * min(inches(axes)), 120, 480))


@dataclass(frozen=True, eq=False)
class Image:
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


def image_of(mesh: Mesh, window: Array, pixels: int) -> Image:
    areas, shape = np.abs(volumes_of(mesh.vertices)), (pixels, pixels)
    amounts = [areas, mesh.masses] + ([] if mesh.values is None else [areas * mesh.values])
    sums = deposit(mesh.vertices, amounts, window, shape)
    # A run that meets its tolerance may have so few cells that each would show as a square.
    edges = edges_of(mesh.vertices) if max(mesh.masses.shape) <= pixels else None
    if edges and all((np.diff(along) > 0).all() for along in edges):
        sums[1] = deposit_smoothly(edges, mesh.masses, window, shape)
    for axis in (1, 2):
        sums = convolve1d(sums, np.full(THINNEST, 1 / THINNEST), axis)
    pixel = np.prod((window[1] - window[0]) / shape)
    if mesh.field.endswith("density"):
        # Dividing by the area that arrived, where that is about a pixel's, cancels the moiré.
        values = np.maximum(sums[-1], 0) / np.where(sums[0] > 0.9 * pixel, sums[0], pixel)
    else:
        values = sums[-1] / np.where(sums[0] > 0, sums[0], np.nan)
    return Image(mesh.field, values, sums[1], mesh.label)


def require_overlap(meshes: list[Mesh], window: Array) -> None:
    boxes = [mesh.vertices.reshape(-1, 2) for mesh in meshes]
    if meshes and not any(
        (v.max(0) > window[0]).all() and (v.min(0) < window[1]).all() for v in boxes
    ):
        raise ResultError("the limits of the view leave out the whole mesh")
