"""ω = ∇ψ(θ) for the built-in potentials, since the frames of a primal mesh hold θ alone."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from mirrorflow._errors import ResultError
from mirrorflow._types import Array


def _power(theta: Array, p: float) -> Array:
    return np.asarray(p * np.sign(theta) * np.abs(theta) ** (p - 1))


def _norm_squared(theta: Array, p: float) -> Array:
    norm = np.linalg.norm(theta, p, axis=-1, keepdims=True)
    return np.asarray(2 / p * norm * _power(theta / np.where(norm > 0, norm, 1), p))


GRADIENTS: dict[str, Callable[[Array, Mapping[str, Any]], Any]] = {
    "euclidean": lambda theta, _: theta,
    "quadratic": lambda theta, keys: theta @ np.array(keys["matrix"]),
    "norm-squared": lambda theta, keys: _norm_squared(theta, keys["p"]),
    "power": lambda theta, keys: _power(theta, keys["p"]),
    "quasi-norm": lambda theta, keys: -_power(theta, keys["p"]),
    "shannon": lambda theta, _: np.log(theta),
    "bit": lambda theta, _: logit(theta),
    "burg": lambda theta, _: -1 / theta,
    "hellinger": lambda theta, _: theta / np.sqrt(1 - theta**2),
    "exponential": lambda theta, _: np.exp(theta),
    "inverse": lambda theta, _: -1 / theta**2,
    "softplus": lambda theta, _: expit(theta),
    "gamma": lambda theta, _: -1 / theta,
    "hypentropy": lambda theta, keys: np.arcsinh(theta / keys["beta"]),
    "simplex": lambda theta, _: np.log(theta / (1 - theta.sum(axis=-1, keepdims=True))),
}


def mirror_map(potential: Mapping[str, Any], theta: Array) -> Array:
    """`potential` is the case's table, and the last axis of `theta` is the coordinate."""
    if outer := potential.get("outer"):
        inner = {key: value for key, value in potential.items() if key != "outer"}
        first, last = np.split(theta, [-int(outer["parameters"])], axis=-1)
        return np.concatenate([mirror_map(inner, first), mirror_map(outer, last)], axis=-1)
    if potential["type"] not in GRADIENTS:
        raise ResultError(
            f'the frames have no ω for the potential "{potential["type"]}": '
            'run the case with mesh.coordinates = "mirror"'
        )
    return np.asarray(potential["scale"] * GRADIENTS[potential["type"]](theta, potential))
