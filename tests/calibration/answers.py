"""Answers that owe nothing to the solver: closed forms, and characteristics followed by SciPy.

Each function gives, by column, the value at the end time and the doubt in that value.
"""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import root
from scipy.special import erf, expit
from scipy.stats import norm, qmc


def integrate(slope, start, end, tolerance=1e-12):
    found = solve_ivp(slope, (0, end), start, "DOP853", [end], rtol=tolerance, atol=tolerance / 100)
    return found.y[:, -1]


def march(slope, state, end, steps):
    """The classical Runge-Kutta method. At the kinks of many points an adaptive one stalls."""
    step = end / steps
    for _ in range(steps):
        first = slope(0, state)
        second = slope(0, state + step / 2 * first)
        third = slope(0, state + step / 2 * second)
        fourth = slope(0, state + step * third)
        state = state + step / 6 * (first + 2 * second + 2 * third + fourth)
    return state


def march_stiffly(velocity, to_omega, to_theta, start, end, steps):
    """Backward Euler, solved for θ and extrapolated. Under p > 2 a single point near an axis is so
    stiff that an explicit method hops across the axis."""

    def defect(theta, omega, step):
        return (to_omega(theta) - omega) / step - velocity(theta)

    def advance(theta, step):
        omega = to_omega(theta)
        # The second guess serves where the step crosses an axis.
        for guess in (theta, to_theta(omega + step * velocity(theta))):
            found = root(defect, guess, (omega, step), "lm", tol=1e-14)
            if abs(found.fun).max() < 1e-8:
                return found.x
        return advance(advance(theta, step / 2), step / 2)

    ends = []
    for count in (steps // 2, steps):
        theta = start
        for _ in range(count):
            theta = advance(theta, end / count)
        ends.append(theta)
    return 2 * ends[1] - ends[0]


def moments(mean, variances):
    return {
        f"{name}_{d + 1}": v[d] for name, v in (("mean", mean), ("var", variances)) for d in (0, 1)
    }


def exactly(values, doubt=1e-11):
    return {name: (value, doubt) for name, value in values.items()}


def gaussian(mean, covariance, matrix, decay, temperature, rows, end):
    """A linear unit with the squared loss, under ψ = ½θᵀAθ, keeps a Gaussian Gaussian."""
    x, y, mobility = rows[:, :2], rows[:, 2], np.linalg.inv(matrix)

    def slope(_, state):
        m, c = state[:2], state[2:].reshape(2, 2)
        pull = decay * m + x.T @ (x @ m - y) / max(len(y), 1)
        spread = 2 * temperature * mobility - decay * (mobility @ c + c @ mobility)
        return np.r_[-mobility @ pull, spread.ravel()]

    state = integrate(slope, np.r_[mean, np.ravel(covariance)], end)
    m, c = state[:2], state[2:].reshape(2, 2)
    risk = np.sum((x @ m - y) ** 2) / 2 / max(len(y), 1)
    entropy = np.log(2 * np.pi * np.e) + np.log(np.linalg.det(c)) / 2
    energy = risk + decay * (m @ m + np.trace(c)) / 2 - temperature * entropy
    found = {"energy": energy, "entropy": entropy, **moments(m, np.diag(c))}
    return exactly({**found, "risk": risk} if len(y) else found)


def ripple(amplitude, wave, temperature, strength, width, end):
    """1 + a sin(kθ₁) on the torus, under W = −strength exp(−r²/2 width²), by linear theory."""
    transform = strength * width**2 / (2 * np.pi) * np.exp(-((wave * width) ** 2) / 2)
    size = amplitude * np.exp(wave**2 * (transform - temperature) * end)
    mean = -size * (-1) ** wave / wave
    # The kernel's tail beyond half a period, and the harmonics that the ripple drives.
    doubt = 0 if strength == 0 else abs(mean) * (1e-5 + 100 * max(size, amplitude) ** 2)
    return {"mean_1": (mean, doubt + 1e-13)}


def linear_flow(mean, covariance, entropy, matrix, shift, pace, end):
    """v = pace(t) (Bθ + b), from any start."""

    def slope(time, state):
        affine = state.reshape(2, 3)
        return pace(time) * (matrix @ affine + np.c_[np.zeros((2, 2)), shift]).ravel()

    affine = integrate(slope, np.eye(2, 3).ravel(), end).reshape(2, 3)
    linear = affine[:, :2]
    found = moments(linear @ mean + affine[:, 2], np.diag(linear @ covariance @ linear.T))
    return exactly({**found, "entropy": entropy + np.log(np.linalg.det(linear))}, 1e-9)


def _tanh(z):
    f = np.tanh(z)
    return f, 1 - f * f, -2 * f * (1 - f * f)


def _erf(z):
    slope = 2 / np.sqrt(np.pi) * np.exp(-z * z)
    return erf(z), slope, -2 * z * slope


# Each gives f, f′ and f″.
ACTIVATIONS = {
    "tanh": _tanh,
    "erf": _erf,
    "relu": lambda z: (np.maximum(z, 0), (z > 0) * 1.0, 0 * z),
}

# ℓ and ∂ℓ/∂h.
LOSSES = {
    "squared": (lambda y, h: (y - h) ** 2 / 2, lambda y, h: h - y),
    "logistic": (lambda y, h: np.logaddexp(0, -y * h), lambda y, h: -y * expit(-y * h)),
}


def mirror_map(potential):
    """ψ′, its inverse and ψ″, in one coordinate."""
    if potential["type"] == "euclidean":
        return np.copy, np.copy, np.ones_like
    if potential["type"] == "hypentropy":
        beta = potential["beta"]
        return (
            lambda t: np.arcsinh(t / beta),
            lambda w: beta * np.sinh(w),
            lambda t: 1 / np.hypot(t, beta),
        )
    p = potential["p"]
    return (
        lambda t: p * np.sign(t) * np.abs(t) ** (p - 1),
        lambda w: np.sign(w) * np.abs(w / p) ** (1 / (p - 1)),
        lambda t: p * (p - 1) * np.abs(t) ** (p - 2),
    )


def _carried(case, rows, standard, weights, steps=None):
    """Without a number of steps, the flow is smooth."""
    smooth = steps is None
    to_omega, to_theta, curvature = mirror_map(case["potential"])
    activation = ACTIVATIONS[case["unit"]["activation"]]
    loss, loss_slope = LOSSES[case["loss"]["type"]]
    decay, end = case["energy"]["weight_decay"], case["time"]["end"]
    x, y = rows[:, :2], rows[:, 2]
    deviation = np.array(case["initial"]["std"])
    start = case["initial"]["mean"] + standard * deviation

    def slope(_, state):
        theta = to_theta(state[1:].reshape(-1, 2))
        f, first, second = activation(theta @ x.T)
        pull = loss_slope(y, weights @ f) / len(y)
        # The entropy of π changes by the mean of div v = −tr(H⁻¹∇²Φ).
        divergence = (
            -np.sum(((second * pull) @ x**2 + decay) / curvature(theta), 1) @ weights
            if smooth
            else 0
        )
        return np.r_[divergence, (-(first * pull) @ x - decay * theta).ravel()]

    state = np.r_[0, to_omega(start).ravel()]
    state = integrate(slope, state, end, 1e-11) if smooth else march(slope, state, end, steps)
    theta = to_theta(state[1:].reshape(-1, 2))
    risk = np.mean(loss(y, weights @ activation(theta @ x.T)[0]))
    mean = weights @ theta
    found = {"risk": risk, "energy": risk + decay * weights @ np.sum(theta**2, 1) / 2}
    found |= moments(mean, weights @ (theta - mean) ** 2)
    if smooth:
        stretch = weights @ np.sum(np.log(curvature(start) / curvature(theta)), 1)
        found["entropy"] = np.log(2 * np.pi * np.e * deviation.prod()) + state[0] + stretch
    return found


def _grid(count):
    """The trapezoidal rule, which converges geometrically for a smooth function and a Gaussian."""
    z = np.linspace(-7.5, 7.5, count)
    points = np.stack(np.meshgrid(z, z), -1).reshape(-1, 2)
    weights = np.exp(-np.sum(points**2, 1) / 2)
    kept = weights > 1e-13
    return points[kept], weights[kept] / weights[kept].sum()


def _sobol(seed):
    """Scrambled points of a wider Gaussian, whose weights make the tails' share small."""
    u = qmc.Sobol(2, seed=seed).random(2**13)
    points = 1.5 * norm.ppf(u)
    weights = np.exp(-np.sum(points**2, 1) * (1 - 1 / 1.5**2) / 2)
    return points, weights / weights.sum()


def characteristics(case, rows):
    """A ridge unit without noise, from a Gaussian start, under a separable potential."""
    smooth = case["unit"]["activation"] != "relu" and case["potential"].get("p", 2) == 2
    rules = [_grid(101), _grid(141)] if smooth else [(*_sobol(k), 40 * 2**k) for k in range(3)]
    tries = [_carried(case, rows, *rule) for rule in rules]
    found = {}
    for name in tries[0]:
        values = np.array([each[name] for each in tries])
        found[name] = (
            values[-1],
            np.ptp(values) + (1e-10 if smooth else 2e-6),
        )
    return found
