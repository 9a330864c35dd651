"""Two-layer networks, trained by mirror descent, as estimators of scikit-learn."""

import tempfile
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erf, expit, softmax

from mirrorflow._commands import Common, run, train
from mirrorflow._errors import EntropyWarning
from mirrorflow._migration import ESTIMATOR_STATE
from mirrorflow._tables import names_of
from mirrorflow._types import Array

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils import check_random_state, gen_batches
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "mirrorflow's estimators need scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "erf": erf,
    "tanh": np.tanh,
    "sigmoid": expit,
    "softplus": lambda z: np.logaddexp(0, z),
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
}
BLOCK = 2**22  # activations that are held at once


class _Network(BaseEstimator):
    """h(x) = scale · E a f(w·x + b), over the density of θ = (w, b, a) at the end time.

    The fitted estimator holds the weighted points θ, so it needs no folder and no solver.
    """

    _least_scale = 1.0
    _names: list[str] | None

    def __init__(
        self,
        *,
        potential: str | Mapping[str, Any] = "power",
        p: float = 2.0,
        activation: str = "tanh",
        scale: float | None = None,
        std: float | None = None,
        weight_decay: float = 0.0,
        time: float = 50.0,
        stop_risk: float | None = None,
        tolerance: float = 0.02,
        points: int | None = None,
        width: int | None = None,
        standardize: bool = True,
        overrides: Mapping[str, object] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.potential = potential
        self.p = p
        self.activation = activation
        self.scale = scale
        self.std = std
        self.weight_decay = weight_decay
        self.time = time
        self.stop_risk = stop_risk
        self.tolerance = tolerance
        self.points = points
        self.width = width
        self.standardize = standardize
        self.overrides = overrides
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(ESTIMATOR_STATE | state)

    def _case(self, loss: str, inputs: int, seed: int) -> dict[str, Any]:
        if self.activation not in ACTIVATIONS:
            raise ValueError(
                f"activation is one of {', '.join(ACTIVATIONS)}, not {self.activation!r}"
            )
        for key in self.overrides or {}:
            if key.split(".")[0] in ("unit", "data") or key in ("output", "output.frames"):
                raise ValueError(f'overrides cannot set "{key}", which the estimator sets itself')
        potential = self.potential
        if isinstance(potential, str):
            has_power = potential in ("power", "norm-squared", "quasi-norm")
            potential = {"type": potential, "p": self.p if has_power else None}
        unit = {"type": "two-layer", "bias": True, "activation": self.activation}
        # At the start w·x + b then has the variance 1, and scale · a has at least that.
        root = float(np.sqrt(inputs + 1))
        scale = max(root, self._least_scale) if self.scale is None else self.scale
        limit = {
            "scheme": {"method": "characteristics", "points": self.points, "seed": seed},
            "refine": None if self.points else {"tolerance": self.tolerance, "columns": ["risk"]},
        }
        return (limit if self.width is None else {}) | {
            "potential": potential,
            "unit": unit | {"scale": scale},
            "loss": {"type": loss},
            "energy": {"weight_decay": self.weight_decay},
            "initial": {"type": "gaussian", "std": 1 / root if self.std is None else self.std},
            "time": {"end": self.time, "stop_risk": self.stop_risk},
        }

    def _scaler(self, values: Array, weights: Array | None) -> StandardScaler:
        scaler = StandardScaler(with_mean=self.standardize, with_std=self.standardize)
        return scaler.set_output(transform="default").fit(values, sample_weight=weights)

    def _fit(self, X: Array, y: Array, weights: Array | None, loss: str) -> None:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        case = self._case(loss, X.shape[1], seed)
        scale = case["unit"]["scale"]
        self.scaler_ = self._scaler(X, weights)
        if self.standardize:  # a constant feature becomes 0, in new rows too
            self.scaler_.scale_[np.ptp(X, axis=0) == 0] = np.inf
        inputs = self.scaler_.transform(X)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore", EntropyWarning)  # which no prediction needs
            common = Common(data=(inputs, y, weights), output=folder, quiet=True)
            if self.width is None:
                result = run(case, self.overrides, **common)
            else:
                # An update lasts step / width, and the loss's curvature goes as the scale squared.
                step = min(1, self.width / max(2 * scale**2, 1))
                result = train(
                    case, self.overrides, width=self.width, step=step, seed=seed, **common
                )
            last = result.particles[-1]
            self.theta_, self.weights_ = last.theta[None], last.weights[None]
            self.histories_, self.errors_ = [result.history], [result.errors]
        self._unit = self.activation, scale

    def _outputs(self, X: Any) -> Array:
        """h(x), with a column for each output."""
        check_is_fitted(self, "theta_")
        if (names := names_of(X)) and self._names and not hasattr(self, "feature_names_in_"):
            # scikit-learn checks only names that are strings.
            if missing := [name for name in self._names if name not in names]:
                raise ValueError(f"X has no column {missing[0]}")
            X = X.iloc[:, [names.index(name) for name in self._names]]
        inputs = self.scaler_.transform(validate_data(self, X, reset=False, dtype=np.float64))
        activation, scale = self._unit
        columns = []
        for theta, weights in zip(self.theta_, self.weights_, strict=True):
            w, b, a = np.split(theta.T, [inputs.shape[1], inputs.shape[1] + 1])
            blocks = gen_batches(len(inputs), max(1, BLOCK // len(theta)))
            units = (ACTIVATIONS[activation](inputs[rows] @ w + b) for rows in blocks)
            columns.append(np.vstack([values @ (a * weights).T for values in units]))
        return np.asarray(scale * np.hstack(columns))


def _weighted(
    X: Array, y: NDArray[Any], sample_weight: ArrayLike | None
) -> tuple[Array, NDArray[Any], Array | None]:
    """The rows that have weight, and their weights, of which the largest is 1."""
    if sample_weight is None:
        return X, y, None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (len(y),):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and X has {len(y)} rows")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, and not all zero")
    shares = weights / weights.max()
    return X[shares > 0], y[shares > 0], shares[shares > 0]


class MirrorFlowClassifier(ClassifierMixin, _Network):
    """A two-layer network that tells classes apart, in the limit of infinite width.

    It has the logistic loss for two classes, and the softmax loss with an output for each of more.
    docs/experiments.md lists the parameters.
    """

    _least_scale = 8.0  # since log-odds grow several times larger than a standardised label

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        inputs, labels, weights = _weighted(inputs, labels, sample_weight)
        self._names = names_of(X)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two classes or more, but y has one class")
        if len(self.classes_) == 2:
            self._fit(inputs, 2.0 * numbers - 1, weights, "logistic")
        else:
            self._fit(inputs, numbers.astype(float), weights, "softmax")
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """h(x), which is the log-odds of `classes_[1]`. For more classes, a column for each."""
        outputs = self._outputs(X)
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict_proba(self, X: ArrayLike) -> Array:
        outputs = self._outputs(X)
        odds = np.hstack([0 * outputs, outputs]) if len(self.classes_) == 2 else outputs
        return np.asarray(softmax(odds, axis=1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        h = self.decision_function(X)
        return np.asarray(self.classes_[(h > 0).astype(int) if h.ndim == 1 else h.argmax(axis=1)])


class MirrorFlowRegressor(MultiOutputMixin, RegressorMixin, _Network):
    """A two-layer network under the squared loss, in the limit of infinite width.

    It has an output for each column of y, to which `standardize` also applies. docs/experiments.md
    lists the parameters.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, labels = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, multi_output=True
        )
        inputs, labels, weights = _weighted(inputs, labels, sample_weight)
        self._names = names_of(X)
        self._flat = labels.ndim == 1
        columns = labels.astype(float).reshape(len(inputs), -1)
        self.y_scaler_ = self._scaler(columns, weights)
        self._fit(inputs, self.y_scaler_.transform(columns), weights, "squared")
        return self

    def predict(self, X: ArrayLike) -> Array:
        outputs = self._outputs(X)
        values = np.asarray(self.y_scaler_.inverse_transform(outputs))
        return values[:, 0] if self._flat else values
