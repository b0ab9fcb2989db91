"""The classifiers of ``supervised``. Each turns bags of examples into arrays, and those into a
function from rows of features to log-odds."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from scipy import optimize, special

from linkwise import threads
from linkwise.arrays import Array, Flags, Floats, Singles
from linkwise.errors import InputError, OptionError
from linkwise.families.learned._boosting import load_lightgbm, repeatable
from linkwise.families.learned._trees import MOST_LEAVES, Trees, export
from linkwise.predictor import State

_TREES = {"boosting": 150, "forest": 30}
_SETTINGS: dict[str, dict[str, Any]] = {
    "boosting": {
        "objective": "binary",
        "learning_rate": 0.06,
        "num_leaves": 12,
        "lambda_l2": 10.0,
        "max_delta_step": 2.0,
        "min_sum_hessian_in_leaf": 2.0,
        "feature_fraction": 0.6,
    },
    "forest": {
        "boosting": "rf",
        "objective": "regression",
        "num_leaves": MOST_LEAVES,
        "bagging_fraction": 0.632,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.4,
    },
}
_SUREST = 1e-12


@runtime_checkable
class Classifier(Protocol):
    """Anything with scikit-learn's ``fit``, and ``predict_proba`` or ``decision_function``."""

    def fit(self, rows: Any, labels: Any, /) -> Any: ...


class Bag(NamedTuple):
    rows: Singles
    labels: Flags
    weights: Floats


def check_classifier(classifier: Any) -> None:
    if isinstance(classifier, type):
        raise OptionError(f"Pass an instance of the classifier, as in {classifier.__name__}().")
    if not any(hasattr(classifier, name) for name in ("predict_proba", "decision_function")):
        raise OptionError("The classifier needs a method predict_proba or decision_function.")


def takes_weights(classifier: str | Classifier) -> bool:
    return (
        isinstance(classifier, str)
        or "sample_weight" in inspect.signature(classifier.fit).parameters
    )


def train(classifier: str | Classifier, bags: list[Bag], seed: int) -> State:
    if not isinstance(classifier, str):  # It cannot become arrays, so its examples stand for it.
        return dict(
            zip(("rows", "labels", "weights"), map(np.stack, zip(*bags, strict=True)), strict=True)
        )
    if classifier == "logistic":
        sizes = np.abs(bags[0].rows.T, dtype=np.float64)
        units = np.array([np.median(size[size > 0]) if size.any() else 1.0 for size in sizes])
        fits = threads.run_chunks(lambda bag: _regress(bag, units), bags, "Training")
        return {"units": units, "coefficients": np.mean(fits, axis=0)}
    lightgbm = load_lightgbm()

    def grow(number: int) -> Any:
        settings = _SETTINGS[classifier] | repeatable(seed + number) | {"min_data_in_leaf": 5}
        rows, labels, weights = bags[number]
        data = lightgbm.Dataset(rows, labels, weight=weights, params=settings)
        return lightgbm.train(
            settings, data, _TREES[classifier], callbacks=[lambda _: threads.checkpoint()]
        )

    state = export(threads.run_chunks(grow, range(len(bags)), "Training"))
    if classifier == "forest":
        state["tree_value"] *= len(bags) / len(state["tree_value"])
    return state


def predictor(
    classifier: str | Classifier, state: State, n_features: int, seed: int
) -> Callable[[Singles], Floats]:
    if not isinstance(classifier, str):
        bags = map(Bag, state["rows"], state["labels"], state["weights"])
        return _Committee(classifier, list(bags), seed).log_odds
    if classifier == "logistic":
        units, coefficients = state["units"], state["coefficients"]
        if (units.shape, coefficients.shape) != ((n_features,), (n_features + 1,)):
            raise InputError("The coefficients of supervised do not match its features.")
        return lambda rows: (
            (np.arcsinh(rows / units) * coefficients[1:]).sum(axis=1) + coefficients[0]
        )
    trees = Trees(state, n_features)
    return trees.predict if classifier == "boosting" else lambda rows: _logit(trees.predict(rows))


def _logit(chances: Array) -> Floats:
    return special.logit(np.clip(chances, _SUREST, 1 - _SUREST, dtype=np.float64))


def _regress(bag: Bag, units: Floats) -> Floats:
    """Ridge logistic regression on arcsinh(x / unit), which tames the scores' long tails."""
    x = np.arcsinh(bag.rows / units)
    centre, spread = x.mean(axis=0), x.std(axis=0) + 1e-9
    x = np.column_stack([np.ones(len(x)), (x - centre) / spread])
    ridge = np.append(1e-3, np.ones(len(units)))

    def loss(w: Floats) -> tuple[float, Floats]:
        z = x @ w
        value = bag.weights @ (np.logaddexp(0, z) - bag.labels * z) + ridge @ w**2 / 2
        return value, (bag.weights * (special.expit(z) - bag.labels)) @ x + ridge * w

    def curvature(w: Floats) -> Floats:
        p = special.expit(x @ w)
        return (x.T * (bag.weights * p * (1 - p))) @ x + np.diag(ridge)

    w = optimize.minimize(loss, 0 * ridge, jac=True, hess=curvature, method="trust-exact").x
    return np.append(w[0] - w[1:] @ (centre / spread), w[1:] / spread)


class _Committee:
    """A copy of the user's classifier for each bag."""

    def __init__(self, classifier: Any, bags: list[Bag], seed: int) -> None:
        self._members = [copy.deepcopy(classifier) for _ in bags]
        for number, (member, bag) in enumerate(zip(self._members, bags, strict=True)):
            for name, value in getattr(member, "get_params", dict)().items():
                if name.endswith("random_state") and value is None:
                    member.set_params(**{name: (seed + number) % 2**31})
            weights = {} if (bag.weights == 1).all() else {"sample_weight": bag.weights}
            member.fit(bag.rows, bag.labels.astype(np.int64), **weights)

    def log_odds(self, rows: Singles) -> Floats:
        if hasattr(self._members[0], "predict_proba"):
            return _logit(np.mean([one.predict_proba(rows)[:, 1] for one in self._members], axis=0))
        return np.mean(
            [one.decision_function(rows) for one in self._members], axis=0, dtype=np.float64
        )
