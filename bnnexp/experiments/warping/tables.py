"""Long tables of the measures and of all that is drawn, and the saved priors."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.measures import FunctionDistances, WeightShapes
from bnnexp.experiments.warping.pairs import LENGTHSCALES, PAIRS, PairComparison, X, compare_pairs
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.experiments.warping.study import Study, check_linear, study_case
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Arrays, Results
from bnnexp.warping.cases import Case, fit_case, priors_of
from bnnexp.warping.prior_files import prior_bytes
from bnnexp.warping.processes import Curves

LINEAR_CHECK = "linear_check"
HEATMAPS = ("target", "reconstruction", "diagonal", "standard")
MARGINALS = ("target", "diagonal")


def _long(name: str, values: np.ndarray, **axes: Any) -> pd.DataFrame:
    """A column for each axis, and the values to five digits of their range, which keeps the files small."""
    digits = 4 - int(np.floor(np.log10(np.ptp(values) or np.abs(values).max() or 1.0)))
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: values.astype(np.float64).round(digits).ravel() + 0.0}, index).reset_index()


def _labelled(frame: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    return frame.assign(**labels)[[*labels, *frame.columns]]


def _drawn(name: str, case: Case, arrays: Arrays, marginals: bool = True) -> Iterator[TableRows]:
    x = _long("x", case.x, point=range(len(case.x)))["x"].to_numpy()
    for n, source in enumerate(arrays["sources"].tolist()):
        functions, values = arrays["functions"][n], arrays["marginals"][n]
        parts = {"functions": _long("y", functions, sample=range(len(functions)), x=x)}
        if source in HEATMAPS:
            parts["covariances"] = _long("covariance", arrays["covariances"][n], x1=x, x2=x)
        if marginals and source in MARGINALS:
            parts["marginals"] = _long("y", values, x=[float(arrays["marginal_x"])], draw=range(len(values)))
        yield from ((table, _labelled(part, row=name, source=source)) for table, part in parts.items())


def _measures(arrays: Arrays) -> pd.DataFrame:
    frame = pd.DataFrame(arrays["distances"], columns=[field.name for field in fields(FunctionDistances)])
    return _labelled(frame, prior=arrays["sources"].tolist()).assign(period_correlation=arrays["periodic"])


def _weights(case: Case, arrays: Arrays) -> Iterator[TableRows]:
    shapes = pd.DataFrame(
        arrays["shapes"].T.astype(np.float32), columns=[f.name for f in fields(WeightShapes)]
    )
    layers = np.repeat(np.arange(len(case.architecture.shapes)) + 1, case.architecture.layer_sizes)
    yield "weights", _labelled(shapes, row=case.name, weight=shapes.index, layer=layers)
    roles = ["random"] * (len(arrays["shown_weights"]) - 3) + ["least unimodal", "first", "second"]
    for role, weight, values in zip(roles, arrays["shown_weights"], arrays["weight_draws"].T, strict=True):
        draws = _long("value", values, draw=range(len(values)))
        yield "weight_draws", _labelled(draws, row=case.name, role=role, weight=weight)


def _study(study: Study, arrays: Arrays) -> Iterator[TableRows]:
    case, measures = study.case, _measures(arrays)
    if study.held_out or not isinstance(case.target, Curves):
        errors = pd.DataFrame([{name: float(arrays[name]) for name in ("mse", "relative_mse")}])
        yield "hypernetwork", _labelled(errors, row=case.name, repeat=case.repeat)
    if study.held_out and isinstance(case.target, Curves):
        counts = {"fitted_curves": len(case.target.values), "held_out_curves": len(study.held_out.values)}
        trial = measures.drop(columns="period_correlation").assign(**counts)
        yield "generalisation", _labelled(trial, row=case.name)
        yield from _drawn(f"{case.name} held out", case, arrays, marginals=False)
        return
    yield "measures", _labelled(measures, row=case.name, repeat=case.repeat)
    summaries = pd.DataFrame(arrays["summaries"], columns=arrays["summary_names"].tolist())
    labels = {"source": ["hypernetwork", "gaussian"], "draws": int(arrays["tested_draws"])}
    yield "weight_summary", _labelled(summaries, row=case.name, repeat=case.repeat, **labels)
    if case.repeat == 0 and not study.setting:
        yield "covariance_error", _labelled(measures, row=case.name)
        yield from _drawn(case.name, case, arrays)
        yield from _weights(case, arrays)
    elif case.repeat == 0 and study.setting == AUTHORS:
        yield from _drawn(case.name, case, arrays, marginals=False)


def _by_setting(study: Study, arrays: Arrays) -> Iterator[TableRows]:
    """Another setting's measures go into tables of their own, with the same columns and `setting`."""
    for name, piece in _study(study, arrays):
        if study.setting:
            name, piece = f"settings_{name}", _labelled(piece, setting=study.setting)
        yield name, piece


def _linear(case: Case, arrays: Arrays) -> Iterator[TableRows]:
    names = ["slope_mean", "bias_mean", "slope_sd", "bias_sd"]
    line = pd.DataFrame([np.append(arrays["mean"], arrays["sd"])], columns=names)
    yield "linear_check", _labelled(line, repeat=case.repeat)
    if case.repeat == 0:
        yield "slopes", _long("slope", arrays["slopes"], draw=range(len(arrays["slopes"])))
        yield from _drawn(LINEAR_CHECK, case, arrays)


def _pairs(comparison: PairComparison, arrays: Arrays) -> Iterator[TableRows]:
    activations, kernels = [pair.activation for pair in PAIRS], [pair.kernel.name for pair in PAIRS]
    paired = np.eye(len(PAIRS), dtype=bool).ravel()
    errors, *others = (
        _labelled(_long("error", own, activation=activations, kernel=kernels), repeat=comparison.repeat)
        for own in arrays["errors"]
    )
    yield "pair_errors", errors.assign(paired=paired)
    for lengthscale, own in zip(LENGTHSCALES[1:], others, strict=True):
        yield "settings_pair_errors", _labelled(own, lengthscale=lengthscale).assign(paired=paired)
    if comparison.repeat == 0:
        names = [(p.property, p.activation, p.formula, p.kernel.name, p.kernel_formula) for p in PAIRS]
        table = pd.DataFrame(names, columns=["property", "activation", "formula", "kernel", "kernel_formula"])
        table[["weight_mean", "weight_sd", "bias_sd"]] = arrays["priors"]
        table["error"], table["units"] = errors["error"][paired].to_numpy(), comparison.units
        yield "activation_kernel", table
        axes = {"source": ["network", "gp"], "sample": range(arrays["functions"].shape[2]), "x": X.round(4)}
        yield "pair_functions", _long("y", arrays["functions"], activation=activations, **axes)


def make_tables(config: Config, results: Results) -> Tables:
    makers: dict[Any, Any] = {study_case: _by_setting, check_linear: _linear, compare_pairs: _pairs}
    tables = collect(*(make(*result) for function, make in makers.items() for result in results.of(function)))
    if "generalisation" in tables:
        tables["covariance_error"]["held_out_error"] = tables["generalisation"]["error"]
    return tables


def make_files(config: Config, results: Results) -> Iterator[tuple[str, bytes]]:
    for case, fit in results.of(fit_case):
        for name, prior in priors_of(case, fit).items():
            yield f"priors/{case.name}_{name}.npz", prior_bytes(prior)
