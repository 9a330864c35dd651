"""Answers for the characteristics that owe nothing to the solver, and the cases that go with them."""

import json

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erf, expit
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPPolyDataReader

from run_folder import listed

ACTIVATIONS = {
    "tanh": np.tanh,
    "erf": erf,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "softplus": lambda z: np.logaddexp(0, z.real) + 1j * z.imag * expit(z.real),
    "linear": lambda z: z,
}


def write_case(folder, case, rows=None, test_rows=None):
    """A case file from nested dictionaries. The last column of the rows is the label."""
    folder.mkdir(exist_ok=True)
    case = dict(case)
    for key, table in (("file", rows), ("test_file", test_rows)):
        if table is None:
            continue
        names = [f"x{k}" for k in range(1, table.shape[1])] + ["y"]
        np.savetxt(folder / f"{key}.csv", table, delimiter=",", header=",".join(names), comments="")
        case["data"] = {"type": "csv", "label": "y", key: f"{key}.csv", **case.get("data", {})}
    lines = []
    for name, table in case.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    (folder / "case.toml").write_text("\n".join(lines))
    return folder / "case.toml"


def read_points(folder, frame=-1):
    """The arrays of a frame of points by name, with θ as `theta`."""
    reader = vtkXMLPPolyDataReader()
    reader.SetFileName(str(listed(folder / "particles.pvd")[frame][1]))
    reader.Update()
    data = reader.GetOutput().GetPointData()
    arrays = (data.GetArray(k) for k in range(data.GetNumberOfArrays()))
    found = {array.GetName(): vtk_to_numpy(array) for array in arrays}
    return {"theta": vtk_to_numpy(reader.GetOutput().GetPoints().GetData()), **found}


def unit_values(unit, theta, x):
    """σ for each point and row. θ may be complex, which gives derivatives exact to rounding."""
    inputs = x.shape[1]
    weights = theta[:, :inputs]
    if unit["type"] == "bump":
        gaps = weights[:, None] - x
        values = np.exp(-np.sum(gaps * gaps, -1) / 2 / unit.get("width", 1) ** 2)
    else:
        biased = unit["type"] == "affine" or unit.get("bias")
        values = ACTIVATIONS[unit["activation"]](
            weights @ x.T + (theta[:, [inputs]] if biased else 0)
        )
    amplified = unit["type"] == "two-layer" or unit.get("amplitude")
    return unit.get("scale", 1) * values * (theta[:, -1:] if amplified else 1)


def first_variation_slopes(unit, theta, x, amounts):
    """∇ Σ amount · σ(x, θ) at each point."""
    shifted = (theta + 1e-30j * step for step in np.eye(theta.shape[1]))
    return np.transpose([unit_values(unit, at, x).imag @ amounts for at in shifted]) * 1e30


def integrate(slope, start, end):
    flat = solve_ivp(
        lambda t, y: slope(t, y.reshape(start.shape)).ravel(),
        (0, end),
        start.ravel(),
        "DOP853",
        [end],
        rtol=1e-11,
        atol=1e-13,
    )
    return flat.y[:, -1].reshape(start.shape)
