"""The quick part of scripts/calibrate."""

import numpy as np
import pandas as pd
import pytest
from calibrate import figures, measure, misses


@pytest.fixture(scope="module")
def measured():
    return pd.DataFrame([row for seed in range(30) for row in measure(seed)])


def holds(found):
    """A share of 99 % leaves one of 30 runs uncovered a quarter of the time, but rarely two."""
    share = "share of runs covered in every number"
    uncovered = (1 - found[share]) * found["runs with bounds"]
    return uncovered < 1.5 and set(misses(found)) <= {share}


def test_stated_errors_cover_the_true_ones_closely(measured):
    found = figures(measured)
    assert found["runs with bounds"] >= 20 and found["well-resolved runs"] >= 5
    assert holds(found), found

    assert not holds(figures(measured.assign(stated=measured["stated"] / 3)))
    assert not holds(figures(measured.assign(stated=measured["stated"] * 30)))
    assert not holds(figures(measured.assign(true=np.nan)))


@pytest.mark.parametrize("seed", [1183, 1209])
def test_the_bound_covers_steps_that_a_formula_in_time_sets(seed):
    assert all(row["true"] < row["stated"] for row in measure(seed))


@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_cover_one_and_three_parameters(seed):
    rows = measure(seed, "dimensions")
    assert rows and all(row["true"] - row["doubt"] <= row["stated"] for row in rows), rows


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 8, 9, 11, 12, 14, 19, 21, 23, 24])
def test_a_case_that_names_no_numerical_key_is_right_and_covered(seed):
    rows = measure(seed, "auto")
    assert rows and not rows[0]["warned"]
    for row in rows:
        assert row["true"] - row["doubt"] <= row["stated"] <= 1.001e-3 * row["scale"], row


@pytest.mark.parametrize("seed", [31124, 31125], ids=["one point at a cusp", "a slight overlap"])
def test_the_bound_covers_what_no_rerun_shows(seed):
    assert all(row["true"] - row["doubt"] < row["stated"] for row in measure(seed, "auto"))


@pytest.mark.parametrize("seed", [2871, 4118])
def test_the_bound_covers_an_entropy_that_stands_still_on_the_coarser_meshes(seed):
    assert all(row["true"] < row["stated"] for row in measure(seed))


@pytest.mark.parametrize(
    ("method", "seed"),
    [("auto", 21198), ("auto", 21012), ("characteristics", 23098), ("characteristics", 23506)],
    ids=["two clumps", "entropy at a cusp", "a lucky spiral", "another"],
)
def test_the_bound_covers_an_error_that_falls_more_slowly_than_it_seems(method, seed):
    assert all(row["true"] - row["doubt"] < row["stated"] for row in measure(seed, method))
