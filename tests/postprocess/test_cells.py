"""The geometry of cells with d axes, and their marginals, on meshes that are made here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from mirrorflow import DensityFrame, ResultError
from mirrorflow._figures.fields.meshes import Mesh, marginal_of
from mirrorflow._figures.fields.rebinning import deposit_boxes


def grid(*edges):
    return np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)


def test_a_twisted_hexahedron_has_its_exact_volume():
    """The map (x, y + xz, z + 2xy) has the Jacobian 1 - 2x², which is not linear in x."""
    x, y, z = np.moveaxis(grid([0, 0.1, 0.5], [0, 2], [1, 2, 5]), -1, 0)
    frame = DensityFrame(0, np.stack([x, y + x * z, z + 2 * x * y], axis=-1), None, {})
    along = np.diff([t - 2 * t**3 / 3 for t in (0, 0.1, 0.5)])
    assert frame.cells == (2, 1, 2)
    assert_allclose(frame.volumes[:, 0], 2 * np.outer(along, [1, 3]), rtol=1e-13)
    with pytest.raises(ResultError, match="not rectilinear"):
        frame.edges  # noqa: B018


@pytest.mark.parametrize("shape", [(7,), (7, 5)])
def test_overlapping_boxes_are_spread_evenly(shape):
    random = np.random.default_rng(1)
    bounds = [random.uniform(0, [[n / 2 - 0.1]], (2, 30)) + [[0], [n / 2 + 0.1]] for n in shape]
    amounts = random.random(30)
    expected = np.zeros(shape)
    for pixel in np.ndindex(shape):
        shares = [
            np.maximum(np.minimum(upper, k + 1) - np.maximum(lower, k), 0) / (upper - lower)
            for (lower, upper), k in zip(bounds, pixel, strict=True)
        ]
        expected[pixel] = amounts @ np.prod(shares, axis=0)
    assert_allclose(deposit_boxes(bounds, [amounts], shape)[0], expected, atol=1e-13)


@pytest.mark.parametrize("axes", [[0], [2], [0, 1], [2, 0], [1, 2]], ids=str)
@pytest.mark.parametrize("bend", [0, 0.3])
def test_marginals_of_a_gaussian_and_of_its_velocity(axes, bend):
    """With the velocity θ₂ (1, 2, 3), the mean over hidden axes follows from the regression."""
    mean = np.array([0.3, -0.2, 0.1])
    covariance = np.array([[1, 0.4, -0.2], [0.4, 0.8, 0.1], [-0.2, 0.1, 0.5]])
    vertices = grid(*(2 * np.sinh(np.linspace(-1.8, 1.8, n)) for n in (61, 56, 67)))
    vertices += bend * np.sin(np.roll(vertices, 1, axis=-1))
    frame = DensityFrame(0, vertices, None, {})
    frame.fields["density"] = multivariate_normal(mean, covariance).pdf(frame.centres)
    masses = frame.masses / frame.masses.sum()
    found = marginal_of(Mesh(vertices, masses, velocity=frame.centres[..., 1:2] * [1, 2, 3]), axes)

    cells = DensityFrame(0, found.vertices, None, {})
    places, seen = cells.centres, covariance[np.ix_(axes, axes)]
    exact = multivariate_normal(mean[axes], seen).pdf(places) * cells.volumes
    assert found.masses.sum() == pytest.approx(1, abs=1e-9)
    assert np.abs(found.masses - exact).sum() < (0.04 if bend else 0.002)
    second = mean[1] + (places - mean[axes]) @ np.linalg.solve(seen, covariance[axes, 1])
    errors = found.velocity / np.add(axes, 1) - second[..., None]
    assert np.nansum(np.abs(errors) * found.masses[..., None]) < 0.05
    assert found.masses[np.isnan(errors[..., 0])].sum() < 1e-3
