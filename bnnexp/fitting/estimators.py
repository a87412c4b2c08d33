"""The scikit-learn classes, and `load_model`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from bnnexp.data.dataset.from_arrays import feature_roles_of, rows_like
from bnnexp.data.dataset.loading import Dataset, dataset_of
from bnnexp.data.dataset.new_rows import MissingColumns, rows_of
from bnnexp.data.dataset.roles import MAX_CLASSES, Choices, feature_roles
from bnnexp.data.dataset.schema import Label
from bnnexp.data.table.columns import Column, label_order
from bnnexp.data.table.frames import as_frame, table_of
from bnnexp.data.table.options import check_size
from bnnexp.errors import UserError
from bnnexp.fitting.arguments import builder_from, jobs_of, settings_of, takes_the_keys
from bnnexp.fitting.files import read_model, save_model
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.named_draws import Observed, inference_data
from bnnexp.fitting.prepared import prepare
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.prediction import Prediction, ValuePrediction
from bnnexp.paths import typed_path

# No column has this name.
TARGET = "the target"


def _values(y: ArrayLike) -> Floats:
    return check_array(column_or_1d(y, warn=True), dtype=np.float64, ensure_2d=False, input_name="y")


def _has_more_axes(X: Any) -> bool:
    """Than a table, as an array of images or a list of them has."""
    shape = (0, *np.shape(X[0])) if isinstance(X, list) and X and hasattr(X[0], "shape") else ()
    return len(getattr(X, "shape", shape)) > 2


def _check_rows(X: Any, predicted: Column) -> None:
    check_consistent_length(X, predicted.values)
    if len(X) < 2:
        raise UserError("X has 1 sample, and a fit needs more.")


def _of_frame(X: Any, predicted: Column, choices: Choices) -> tuple[Dataset, list[Any]]:
    """With its columns' names. Every column is offered as a feature, and is read as a file's is."""
    if len(getattr(X, "shape", ())) == 2:  # before any cell is converted
        check_size("X", X.shape[0] + 1, X.shape[1])
    frame = as_frame(X)
    check_size("X", len(frame) + 1, frame.shape[1])
    _check_rows(frame, predicted)
    table, notes = table_of(frame, hasattr(X, "columns")), list[str]()
    roles = feature_roles(table, choices, {}, notes)
    return dataset_of(table, roles, predicted, True, notes), list(frame.columns)


def _of_array(x: NDArray[Any], predicted: Column) -> Dataset:
    _check_rows(x, predicted)
    table = table_of(pd.DataFrame(predicted.values), labelled=False)
    return dataset_of(table, feature_roles_of("X", x), predicted, True, [], shape=x.shape[1:])


def _mismatch(fitted: Sequence[str], given: Sequence[str]) -> str:
    """In the words that scikit-learn asks of every estimator."""
    unseen, missing = sorted(set(given) - set(fitted)), sorted(set(fitted) - set(given))
    lists = {"unseen at fit time": unseen, "seen at fit time, yet now missing": missing}
    lines = [f"Feature names {kind}:\n- " + "\n- ".join(names[:5]) for kind, names in lists.items() if names]
    order = "Feature names must be in the same order as they were in fit. Give X[model.feature_names_in_]."
    return "\n".join(
        ["The feature names should match those that were passed during fit.", *(lines or [order])]
    )


class _Estimator(BaseEstimator):
    n_jobs: int | None
    network: Builder | str | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, predicted: Column, classes: Sequence[Label] = ()) -> Self:
        settings, build = settings_of(self.get_params(deep=False)), builder_from(self.network)
        if _has_more_axes(X):
            whole, names = _of_array(np.asarray(X), predicted), list[Any]()
        else:
            whole, names = _of_frame(X, predicted, Choices(keep_constants=bool(build)))
        fit = prepare(settings, whole, build)
        for note in *fit.data.notes, *fit.assumptions:
            warnings.warn(note.removeprefix("Warning: "), UserWarning, 3)
        fitted = fit.finished(fit.method.fit(fit.target, fit.budget, settings.seed, jobs_of(self.n_jobs)))
        self._take(replace(fitted, schema=replace(fitted.schema, classes=tuple(classes))), 4)
        if names and all(isinstance(name, str) for name in names):
            self._order = names
            self.feature_names_in_ = np.array(self._order, dtype=object)
        return self

    def _take(self, fitted: Fitted, stacklevel: int) -> Self:
        schema = fitted.schema
        names = [code.name for code in schema.encoding.features] if schema.from_file else schema.columns
        self._fitted, self._order, self.n_features_in_ = fitted, list[str](), len(names)
        self.diagnostics_ = {**fitted.posterior.diagnostics, "warning": fitted.warning}
        if schema.named:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if not schema.classes:
            self.bounds_ = fitted.bounds
        else:
            self.classes_, self._class_places = np.unique(schema.classes, return_index=True)
        if fitted.warning:
            warnings.warn(fitted.warning, RuntimeWarning, stacklevel)
        return self

    def _rows(self, X: Any, y: object = None, stacklevel: int = 3) -> Floats:
        check_is_fitted(self)
        schema, notes = self._fitted.schema, list[str]()
        if schema.encoding.shape:
            rows = rows_like(schema, "X", np.asarray(X), notes)
        else:
            rows = self._rows_of_frame(X, notes)
        check_consistent_length(rows, y)
        for note in notes:
            warnings.warn(note.removeprefix("Warning: "), UserWarning, stacklevel)
        return rows

    def _rows_of_frame(self, X: Any, notes: list[str]) -> Floats:
        frame, schema = as_frame(X), self._fitted.schema
        table, given = table_of(frame, hasattr(X, "columns")), list(map(str, frame.columns))
        if not (schema.named and table.named) and table.width != self.n_features_in_:
            expecting = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise UserError(f"X has {table.width} features, but {expecting}.")
        if given != self._order and sorted(given) == sorted(self._order):
            raise UserError(_mismatch(self._order, given))
        try:
            return rows_of(schema, table, notes)
        except MissingColumns as error:
            raise UserError(f"{error}\n{_mismatch(list(self.feature_names_in_), given)}\n") from None

    def _predict(self, X: Any, y: Floats | None = None, levels: Sequence[float] = ()) -> Prediction:
        rows = self._rows(X, y, stacklevel=4)
        return self._fitted.predict(rows, y, levels)

    def _observed(self, y: ArrayLike) -> Floats:
        """As `Fitted` takes it."""
        return _values(y)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns of `bnnexp predict`, with X's index in the place of the line numbers.

        A regression has `mean`, `sd`, `epistemic_sd`, and the 90% interval from `low` to `high`. A classifier
        has `p_<label>` for each class, and `epistemic_sd`.
        """
        rows = self._rows(X)
        table = self._fitted.table(rows)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def sample_functions(self, X: Any, n_draws: int = 1, random_state: Any = None) -> Floats:
        """Joint draws of the noise-free function, (draws, rows); for a classifier, (draws, rows, classes).

        A whole number as `random_state` gives the same functions in every call, whatever X is. No stored draw
        is taken again until all have been. For a skewed target, the function is nearer to its median.
        """
        if not isinstance(n_draws, Integral) or n_draws < 1:
            raise UserError(f"n_draws={n_draws!r}: give a whole number of at least 1")
        rows, generator = self._rows(X), isinstance(random_state, np.random.Generator)
        seed = random_state if generator else check_random_state(random_state).randint(2**31 - 1)
        values = self._fitted.functions(rows, int(n_draws), np.random.default_rng(seed))
        return values[..., self._class_places] if self._fitted.schema.classes else values

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a file for `load_model` and `bnnexp predict`. It holds no pickle and no training row.

        An existing file is replaced only if it is a model.
        """
        check_is_fitted(self)
        save_model(self._fitted, typed_path(path))

    def to_arviz(self, X: Any = None, y: ArrayLike | None = None) -> Any:
        """The draws by chain, with the sampler's statistics. Given X and y, also what `arviz.loo` needs.

        Weights are `layer1_weight` (units, inputs), `layer1_bias` and so on, or have the names of your
        module's parameters; they act on the standardised inputs. A learned noise is `noise`, a mixture's
        unit is `reach`, and a robust one's degrees of freedom are `freedom`. Observed labels are their places
        in `classes_`. A method without chains has one. Needs the extra `arviz`.
        """
        check_is_fitted(self)
        if (X is None) != (y is None):
            raise UserError("to_arviz takes both X and y, or neither.")
        if y is None:
            return inference_data(self._fitted)
        observed = self._observed(y)
        shown = (
            np.argsort(self._class_places)[observed.astype(int)] if self._fitted.schema.classes else observed
        )
        return inference_data(self._fitted, Observed(self._rows(X, y), observed, shown))


@takes_the_keys()
class BayesianRegressor(RegressorMixin, _Estimator):
    """A Bayesian neural network for one numeric target.

    X is an array (rows, features) or a DataFrame, and is read as `bnnexp fit` reads a file. Text, boolean
    and categorical columns become categories, and numbers are standardised. A column that cannot be a
    feature, such as a constant, a date or an identifier, is left out with a `UserWarning`. A fit that is not
    to be trusted gives a `RuntimeWarning`. X may also have more axes, as images do; all of its values then
    share one scaling.

    Args:
        {keys}

    Attributes:
        diagnostics_: the method's diagnostics by name, and its `warning`, which is empty if all is well.
        bounds_: the least and the greatest value that it can predict, each None if there is no bound.
        n_features_in_, feature_names_in_: as in scikit-learn.

    >>> x = [[step / 10] for step in range(30)]
    >>> model = BayesianRegressor(method="laplace", depth=0, noise=0.1).fit(x, [2 * row[0] for row in x])
    >>> mean, sd = model.predict([[1.0]], return_std=True)
    >>> print(mean.round(1), sd.round(2))
    [2.] [0.1]
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """y is (rows,)."""
        return self._fit(X, Column(TARGET, "number", _values(y)))

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictive mean (rows,); with `return_std`, also its standard deviation, noise included."""
        found = cast(ValuePrediction, self._predict(X))
        return (found.mean[:, 0], found.sd[:, 0]) if return_std else found.mean[:, 0]

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> Floats:
        """(rows, quantiles) of the predictive distribution, which is a mixture over the draws."""
        levels = np.atleast_1d(np.asarray(quantiles, dtype=np.float64))
        if levels.ndim != 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise UserError("quantiles must be a list of numbers between 0 and 1, such as [0.05, 0.95]")
        return cast(ValuePrediction, self._predict(X, levels=levels.tolist())).quantiles

    def log_density(self, X: Any, y: ArrayLike) -> Floats:
        """The log predictive density of each target, (rows,), in its own units.

        On a bound, such as the 0 of a target that is often 0, it is the logarithm of a probability.
        """
        return -self._predict(X, _values(y)).nll


@takes_the_keys("noise", "bounds")
class BayesianClassifier(ClassifierMixin, _Estimator):
    """A Bayesian neural network for 2 to 50 classes. It takes X as `BayesianRegressor` does.

    Args:
        {keys}

    Attributes:
        classes_: the labels, in the order of `numpy.unique` and of `predict_proba`'s columns.
        diagnostics_, n_features_in_, feature_names_in_: as in `BayesianRegressor`.

    >>> x = [[step] for step in range(30)]
    >>> model = BayesianClassifier(method="laplace", depth=0).fit(x, ["low"] * 15 + ["high"] * 15)
    >>> print(model.predict([[2], [28]]), model.predict_proba([[2]]).shape)
    ['low' 'high'] (1, 2)
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """y is (rows,) of numbers or text."""
        labels = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise UserError("y has a missing label (NaN). Remove its row.")
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise UserError(
                f"y has {len(classes)} class{'es' * (len(classes) != 1)}; it needs 2 to {MAX_CLASSES}."
            )
        # The network's outputs are in the order that a file's labels have, so that both give one model.
        own = sorted(
            classes.tolist(), key=lambda label: label_order(label) if isinstance(label, str) else label
        )
        places = np.array([own.index(label) for label in classes.tolist()])
        savable = [label if isinstance(label, Label) else str(label) for label in np.array(own).tolist()]
        self._fit(X, Column(TARGET, "category", places[codes].astype(float), tuple(map(str, own))), savable)
        self.classes_, self._class_places = classes, places
        return self

    def _observed(self, y: ArrayLike) -> Floats:
        labels = column_or_1d(y, warn=True)
        if (unknown := (places := pd.Index(self.classes_).get_indexer(labels)) < 0).any():
            raise UserError(f"y has the label {labels[unknown].tolist()[0]!r}, which is not in classes_.")
        return self._class_places[places].astype(float)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, averaged over the draws: (rows, classes)."""
        return self._predict(X).mean[:, self._class_places]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self._predict(X).mean[:, self._class_places].argmax(axis=1)
        return self.classes_[likeliest]


def load_model(
    path: str | PathLike[str], network: Builder | str | None = None
) -> BayesianRegressor | BayesianClassifier:
    """A fitted model, from `save`, from `bnnexp fit`, or from models/ of a run of `meanfield_cost`.

    Args:
        path: its `.npz` file.
        network: your own, if the model was fitted with it. It is checked against the file.

    Returns:
        The estimator, ready to predict. One that is not to be trusted warns again.

    Raises:
        ValueError: with the cause, for a file that is missing, foreign, damaged or of a newer format.

    >>> load_model("model.npz").predict([[540, 162, 28]], return_std=True)  # doctest: +SKIP
    """
    fitted = read_model(typed_path(path), builder_from(network))
    kind = BayesianClassifier if fitted.schema.classes else BayesianRegressor
    settings = fitted.settings.model_dump(
        exclude={"seed", *(["noise", "bounds"] if fitted.schema.classes else [])}
    )
    return kind(**settings | {"network": network}, random_state=fitted.settings.seed)._take(
        fitted, stacklevel=3
    )
