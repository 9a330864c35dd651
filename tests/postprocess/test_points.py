"""Frames of points and of meshes in any dimension, and their figures.

Under weight decay alone θ(t) = θ(0) exp(-t), so every marginal is known.
"""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import drawn
import mirrorflow

MEAN, STD = np.array([1, -2, 0.5, 3, -1]), np.array([0.5, 1, 0.25, 0.7, 2])
END = 0.5


def decay(folder, d, ranks=1, **start):
    case = {
        "model.parameters": d,
        "potential": {"type": "euclidean", "scale": 2},
        "energy.weight_decay": 2,
        "initial": start or {"type": "gaussian", "mean": MEAN[:d], "std": STD[:d]},
        "scheme": {"method": "characteristics", "points": 8192},
        "time.end": END,
    }
    return mirrorflow.run(case, output=folder, ranks=ranks, quiet=True)


def distance(line, density):
    """In L1, between a drawn marginal and the true one."""
    x, y = line.get_data()
    return np.abs(y - density(x)).sum() * (x[1] - x[0])


def test_a_frame_holds_every_coordinate_of_every_point(tmp_path):
    result = decay(tmp_path, 5, ranks=3)
    first, last = result.particles
    assert (result.dimension, last.theta.shape, len(result.frames)) == (5, (8192, 5), 0)
    assert_allclose(last.theta, first.theta * np.exp(-END), atol=1e-4)
    assert_allclose(last.omega, 2 * last.theta, rtol=1e-14)
    assert_allclose(first.weights @ first.theta, MEAN, atol=2e-3)
    assert_allclose(first.fields["log_density"], norm.logpdf(first.theta, MEAN, STD).sum(axis=1))

    dots = result.plot.density(pair=(5, 2), coordinates="omega")
    assert_array_equal(dots.get_offsets(), last.omega[:, [4, 1]])
    assert (dots.axes.get_xlabel(), dots.axes.get_ylabel()) == (r"$\omega_5$", r"$\omega_2$")
    figure = result.plot(pairs=[(1, 4), (2, 5)], width=7)
    assert drawn.text_faults(figure) == []
    assert [drawn.extent(drawn.lit(axes)).min() > 0.1 for axes in drawn.planes(figure)] == [
        True
    ] * 4


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_marginals_are_the_exact_ones(tmp_path, d):
    result = decay(tmp_path, d)
    exact = norm(MEAN[d - 1] * np.exp(-END), STD[d - 1] * np.exp(-END))
    (line,) = result.plot.marginal(d, ax=pyplot.subplots()[1])
    assert distance(line, exact.pdf) < 0.06
    assert drawn.text_faults(result.plot(width=7)) == []
    if d <= 3:
        frame = result.frames[-1]
        masses = frame["density"] * frame.volumes
        assert (masses.ndim, masses.sum()) == (d, pytest.approx(1, abs=2e-3))
        mean = np.tensordot(masses, frame.centres, d) / masses.sum()
        assert_allclose(mean, MEAN[:d] * np.exp(-END), atol=5e-3)


def test_points_count_by_their_weights(tmp_path):
    text = "exp(-2*abs(theta1 - 1) - theta2^2 - theta3^2 - theta4^2)"
    result = decay(tmp_path, 4, type="formula", density=text)
    assert np.ptp(result.particles[0].weights) > 0
    (line,) = result.plot.marginal(1, 0)
    assert distance(line, lambda x: np.exp(-2 * np.abs(x - 1))) < 0.1


def test_a_start_from_a_point_is_drawn(tmp_path):
    result = decay(tmp_path, 5, type="point", at=MEAN)
    figure = result.plot(width=7)
    assert drawn.text_faults(figure) == []
    assert all(drawn.lit(axes).any() for axes in drawn.planes(figure))


def test_a_counted_density_is_drawn_as_finely_as_its_points_allow(tmp_path):
    """The Gaussian shrinks to a deviation of a tenth of the stored cells, or less."""
    case = {
        "energy.weight_decay": 1,
        "initial": {"type": "gaussian", "mean": MEAN[:2], "std": STD[:2]},
        "scheme": {"method": "characteristics", "points": 8192},
        "mesh": {"lower": -8, "upper": 8, "cells": 32},
        "time.end": 3,
    }
    result = mirrorflow.run(case, output=tmp_path, quiet=True)
    for number in (1, 2):
        exact = norm(MEAN[number - 1] * np.exp(-3), STD[number - 1] * np.exp(-3))
        (line,) = result.plot.marginal(number, ax=pyplot.subplots()[1])
        assert distance(line, exact.pdf) < 0.08
    mesh = result.plot.density(ax=pyplot.subplots()[1])
    area = np.ptp(mesh.axes.get_xlim()) * np.ptp(mesh.axes.get_ylim())
    assert area < 0.25
    assert mesh.get_array().mean() * area == pytest.approx(1, abs=0.01)
