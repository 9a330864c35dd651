"""Weight decay, confinement, interaction and temperature against their exact solutions."""

import numpy as np
import pytest

from mirrorflow import load
from program import config, mirrorflow, solve, summary, table
from run_folder import is_error

POTENTIALS = {
    "euclidean": {},
    "quadratic": {"potential.matrix": [[2, 0.8], [0.8, 1]]},
    "norm-squared": {"potential.p": 1.5},
    "hypentropy": {},
}
ORDER_2 = {"scheme.order": 2}
DENSITY = {"output.frames": True, "output.fields": ["density"]}


def expect_invariants(history, rise=1e-10):
    assert np.all(abs(history["mass"] - 1) <= 1e-10)
    assert np.all(np.diff(history["energy"]) <= rise)


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        ("64,128", {}),
        ("64,128", {"potential.type": "quadratic", **POTENTIALS["quadratic"]}),
        # The upwind scheme's error is a h² − b h³, so its order falls short of 2 in proportion to h:
        # by 0.37 on 32 and 64 cells, and by 0.21 on 64 and 128. It takes these to show 1.85.
        ("128,256", {"scheme.drift": "transport"}),
        ("128,256", {"scheme.drift": "transport", "time.end": 0.1}),
    ],
)
def test_the_gaussian_converges_at_second_order(cells, settings, tmp_path):
    words = ("converge", config("gaussian-decay"), "--cells", cells, "-o", tmp_path)
    mirrorflow(*words, settings={"output.frames": False, **ORDER_2, **settings})
    assert table(tmp_path / "convergence.csv")["order_l1"][-1] >= 1.85


def test_the_gaussians_variance_entropy_and_dissipation(tmp_path):
    history = solve(config("gaussian-decay"), tmp_path, ranks=2)
    variance = 0.5 - 0.25 * np.exp(-2 * history["time"])
    assert history["var_1"] == pytest.approx(variance, rel=2e-3)
    assert history["entropy"] == pytest.approx(np.log(2 * np.pi * np.e * variance), abs=3e-3)
    dissipation = 1.25 * np.exp(-2 * history["time"]) + 2 * (variance - 0.5) ** 2 / variance
    assert history["dissipation"] == pytest.approx(dissipation, rel=0.01)
    expect_invariants(history)


def test_every_potential_finds_the_gibbs_state_by_its_own_path(tmp_path):
    early = []
    for name, keys in POTENTIALS.items():
        settings = {"potential.type": name, "mesh.cells": 48, **keys, **DENSITY, **ORDER_2}
        history = solve(config("gibbs"), tmp_path, settings)
        assert summary(tmp_path)["steady"]
        expect_invariants(history)
        early.append(history[history["time"] == 1]["mean_2"].item())
        frame = load(tmp_path).frames[-1]
        a, b = np.moveaxis(frame.centres, -1, 0)
        gibbs = np.exp(-((a**2 - 1) ** 2) - 2 * (b - a / 2) ** 2)
        assert np.sum(abs(frame["density"] * frame.volumes - gibbs / gibbs.sum())) < 2e-4
    assert np.min(np.diff(np.sort(early))) > 0.02


def test_the_simplex_ends_at_the_dirichlet_distribution(tmp_path):
    history = solve(config("dirichlet"), tmp_path, {"mesh.cells": 64})
    for d in "12":
        assert history[f"mean_{d}"][-1] == pytest.approx(1 / 3, abs=1e-3)
        assert history[f"var_{d}"][-1] == pytest.approx(1 / 99, rel=0.01)
    expect_invariants(history)


def test_the_logarithmic_kernel_follows_its_variance_law_to_the_unit_disc(tmp_path):
    history = solve(config("disc"), tmp_path, {"mesh.cells": 128, **DENSITY})
    total = history["var_1"] + history["var_2"]
    assert total == pytest.approx(0.5 + (total[0] - 0.5) * np.exp(-2 * history["time"]), rel=0.005)
    frame = load(tmp_path).frames[-1]
    radius = np.linalg.norm(frame.centres, axis=-1)
    assert frame["density"][radius < 0.9] == pytest.approx(1 / np.pi, rel=0.03)
    assert np.sum((frame["density"] * frame.volumes)[radius > 1.05]) < 5e-3
    expect_invariants(history)


def test_the_quartic_kernel_gives_the_ring(tmp_path):
    history = solve(config("ring"), tmp_path, {"mesh.cells": 80})
    radius = np.sqrt(history["var_1"][-1] + history["var_2"][-1])
    assert radius == pytest.approx(1 / np.sqrt(3), rel=2e-3)
    assert history["energy"][-1] == pytest.approx(-1 / 12, rel=2e-3)
    expect_invariants(history)


def test_a_graded_mesh_interpolates_a_smooth_kernel_and_refuses_a_singular_one(tmp_path):
    settings = {"mesh.cells": 96, "time.end": 1, "energy.interaction": "-exp(-r^2)"}
    uniform = solve(config("ring"), tmp_path, settings)
    graded = solve(config("ring"), tmp_path, {**settings, "mesh.grading": 2})
    assert summary(tmp_path)["field"]["interaction"] == "interpolated"
    assert graded["energy"][-1] == pytest.approx(uniform["energy"][-1], abs=2e-4)
    settings = {"mesh.cells": 32, "mesh.grading": 2}
    result = mirrorflow(
        "run", config("disc"), "-o", tmp_path / "no", "--events", settings=settings, status=2
    )
    assert is_error(result, "unsupported", key="energy.interaction")


def test_the_free_energy_falls_with_data_noise_and_decay(tmp_path):
    history = solve(config("triangles-langevin"), tmp_path, {"mesh.cells": 96})
    expect_invariants(history, rise=0)


def test_steps_grow_as_the_cells_and_iterations_hardly_at_all(tmp_path):
    coarse, fine = (
        solve(
            config("gaussian-decay"), tmp_path, {"mesh.cells": cells, "time.end": 0.25, **ORDER_2}
        )
        for cells in (64, 256)
    )
    assert fine["step"][-1] < 4.5 * coarse["step"][-1]
    assert 0 < fine["linear_iterations"].max() < 2 * coarse["linear_iterations"].max()


def test_petsc_options_reach_the_solver_and_a_failed_solve_is_an_error(tmp_path):
    words = ("run", config("gaussian-decay"), "-o", tmp_path, "--set=scheme.order=2")
    result = mirrorflow(*words, petsc=["-pc_type", "none", "-ksp_max_it", "1"], ranks=2, status=1)
    assert result.stderr.count("did not converge") == 1
