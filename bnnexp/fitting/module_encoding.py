"""The encoding that the user's network expects: codes as codes, and its own units where it has any."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from bnnexp.data.dataset.encoding import ColumnCode, input_count
from bnnexp.data.dataset.loading import Dataset
from bnnexp.data.table.cells import quoted
from bnnexp.errors import UserError
from bnnexp.fitting.networks import drafted, name_of
from bnnexp.numerics.model.module import Builder, built
from bnnexp.numerics.model.module_inputs import cast_inputs, knows_units
from bnnexp.numerics.model.module_weights import listed
from bnnexp.numerics.model.probe import some_rows
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.user_code import blamed

ROWS = 16
# A feature with its centre so near to 0, and its scale within this factor of 1, needs no rescaling.
STANDARD_CENTRE, STANDARD_SCALE = 0.4, 1.5


def _sample(data: Dataset, features: Sequence[ColumnCode]) -> Tensor:
    encoding = replace(data.encoding, features=tuple(features))
    return torch.from_numpy(encoding.inputs(some_rows(data.train, ROWS)[:, :-1]))


def _with_codes(data: Dataset, build: Builder, outputs: int) -> list[ColumnCode]:
    """The module is tried with every column as one input, unscaled, to see which ones it takes for codes."""
    features, columns = data.encoding.features, data.train[:, :-1].T
    if data.encoding.shares_scaling:
        return list(features)
    whole = [not np.nansum(values % 1) for values in columns]
    bare = [
        code.coded(values) if own else replace(code, scaling=Scaling())
        for code, values, own in zip(features, columns, whole, strict=True)
    ]
    try:
        x = _sample(data, bare)
        cast = cast_inputs(built(build, data.encoding.shape or x.shape[1], outputs), x)
    except Exception:  # it is made for another number of inputs, or has a fault that the checks will name
        cast = []
    return [bare[n] if whole[n] and n in cast else code for n, code in enumerate(features)]


def _code_inputs(features: list[ColumnCode], module: nn.Module, x: Tensor, name: str) -> list[int]:
    starts = np.cumsum([0, *map(input_count, features)]).tolist()
    places = {starts[n]: quoted(code.name) for n, code in enumerate(features) if code.as_code}
    if places and (moved := sorted(places.keys() - set(cast_inputs(module, x)))):
        raise UserError(
            f"{name} takes {places[moved[0]]} for codes, but an earlier column of categories becomes one "
            "input for each category, and so moves it. Put the columns of codes first."
        )
    return list(places)


def _note_on(code: ColumnCode, name: str) -> str:
    pairs = [
        f"{quoted(label)} as {number:.0f}" for label, number in zip(code.labels, code.codes, strict=True)
    ]
    return f"{quoted(code.name)} reaches {name} as codes{f': {listed(pairs)}' * bool(pairs)}."


def _is_standard(scaling: Scaling) -> bool:
    return abs(scaling.centre) < STANDARD_CENTRE and 1 / STANDARD_SCALE < scaling.scale < STANDARD_SCALE


@standard_torch()
def encoded_for(build: Builder, data: Dataset, outputs: int, rescale: bool) -> Dataset:
    """Raises `UserError` where only the user can know whether the features should be rescaled."""
    name, shape = name_of(build), data.encoding.shape
    with (
        blamed(f"The network {name}" + f", which for arrays gets the shape {shape}," * bool(shape)),
        torch.random.fork_rng(devices=[]),
    ):
        features = _with_codes(data, build, outputs)
        x = _sample(data, features)
        network, module = drafted(build, data.encoding.shape or x.shape[1], outputs)
        reason = knows_units(module, network.shaped(x), _code_inputs(features, module, x, name))
    notes = [_note_on(code, name) for code in features if code.as_code]
    if reason and not rescale and any(code.scaling != Scaling() for code in features):
        if far := [quoted(code.name) for code in features if not _is_standard(code.scaling)]:
            raise UserError(
                f"{name} {reason}, so it may expect {listed(far)} in the table's own units. Set scaling=none "
                "to give it those, or rescale=true if it expects standardised features."
            )
        features = [replace(code, scaling=Scaling()) for code in features]
        notes.append(f"{name} {reason}, so it gets the features as they are, which is nearly standardised.")
    return replace(
        data, encoding=replace(data.encoding, features=tuple(features)), notes=(*data.notes, *notes)
    )
