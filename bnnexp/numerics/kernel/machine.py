"""The compiled function that runs a table of instructions."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from llvmlite import ir
from numba import types

from bnnexp.numerics.kernel import pointwise, products, shallow
from bnnexp.numerics.kernel.compiling import compile_once
from bnnexp.numerics.kernel.instructions import Instruction
from bnnexp.numerics.kernel.mixture import mixture
from bnnexp.numerics.kernel.simd import INDEX, Memory, Value, Variable, cases, intrinsic, loop, sin_and_cos

_OPERATIONS: dict[Any, Callable[[Memory, Instruction], Value | None]] = {
    **{("product", units): partial(products.product, units) for units in products.PRODUCT_LENGTHS},
    **{
        ("outer", height, width): partial(products.outer, height, width)
        for height, widest in products.OUTER_WIDTHS.items()
        for width in range(1, widest + 1)
    },
    **{("gated_outer", width): partial(shallow.gated_outer, width) for width in shallow.GATED_HEIGHTS},
    "ungate": shallow.ungate,
    "last_backward": products.last_backward,
    "affine": pointwise.affine,
    "leaky": pointwise.leaky,
    "sigmoid": partial(pointwise.activation, pointwise.sigmoid),
    "gelu": partial(pointwise.activation, pointwise.gelu),
    "tanh": partial(pointwise.activation, pointwise.tanh),
    "sin": partial(pointwise.activation, sin_and_cos),
    "rbf": partial(pointwise.activation, pointwise.rbf),
    "bump": partial(pointwise.activation, pointwise.bump),
    "bernoulli": pointwise.bernoulli,
    "categorical": pointwise.categorical,
    "gaussian": pointwise.gaussian,
    "varying": pointwise.varying,
    "student": pointwise.student,
    "hurdle": pointwise.hurdle,
    "mixture": partial(mixture, False),
    "censored_mixture": partial(mixture, True),
}
CODES = {name: code for code, name in enumerate(_OPERATIONS)}
_FIELDS = len(Instruction._fields)


def _signature(arguments: list[Any]) -> ir.FunctionType:
    return ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments])


def _define(module: ir.Module, code: int, arguments: list[Any]) -> ir.Function:
    """One operation as a function of its own, so that it has all the registers to itself."""
    function = ir.Function(module, _signature(arguments), f"operation{code}")
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    memory, row = function.args
    at = Instruction(*(Value(builder, builder.load(builder.gep(row, [INDEX(k)]))) for k in range(_FIELDS)))
    result = list(_OPERATIONS.values())[code](Memory(builder, memory), at)
    builder.ret(result.raw if result else ir.DoubleType()(0))
    return function


@intrinsic
def _instructions(typing_context: Any, memory: Any, table: Any, count: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        memory, table, count = arguments
        total = Variable(Value(builder, ir.DoubleType()(0)))
        with loop(0, Value(builder, count) * _FIELDS, _FIELDS) as start:
            pointers = [memory, builder.gep(table, [start.raw])]
            for code in cases(Value(builder, builder.load(pointers[1])), list(CODES.values())):
                total.value += Value(builder, builder.call(_define(builder.module, code, pointers), pointers))
        return total.value.raw

    return types.float64(memory, table, count), write


def _interpreter(memory: Any, table: Any, count: int) -> float:
    return _instructions(memory, table, count)


@cache
def interpreter() -> Any:
    """A C function, called by its address: numba would compile a direct callee anew for each caller."""
    signature = types.float64(types.CPointer(types.float32), types.CPointer(types.int64), types.int64)
    return compile_once(numba.cfunc, _interpreter, signature)


@intrinsic
def interpret(typing_context: Any, address: Any, memory: Any, table: Any) -> Any:
    """From compiled code, run a table on `memory`. Returns the sum of its log likelihoods."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        memory, table = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (1, 2)
        )
        passed = [memory.data, table.data, builder.extract_value(table.shape, 0)]
        return builder.call(builder.inttoptr(arguments[0], _signature(passed).as_pointer()), passed)

    return types.float64(address, memory, table), write
