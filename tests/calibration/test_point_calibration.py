"""The quick part of scripts/calibrate --method characteristics, and of --method noisy."""

import pandas as pd
import pytest
from calibrate import figures, measure, misses


def test_stated_errors_cover_the_true_ones_closely() -> None:
    rows = [row for seed in range(30) for row in measure(seed, "characteristics")]
    found = figures(pd.DataFrame(rows))
    assert found["runs with bounds"] == 30 and found["well-resolved runs"] >= 20
    assert misses(found) == [], found


def test_stated_errors_cover_the_true_ones_with_noise() -> None:
    found = figures(pd.DataFrame([row for seed in range(30) for row in measure(seed, "noisy")]))
    assert found["runs with bounds"] == 30 and misses(found) == [], found


@pytest.mark.parametrize("seed", [100816, 101198, 103282, 103344, 104227, 109039])
def test_stated_errors_cover_a_single_point_under_a_power_above_two(seed) -> None:
    rows = measure(seed, "auto")
    assert rows and all(row["true"] - row["doubt"] <= row["stated"] for row in rows), rows
