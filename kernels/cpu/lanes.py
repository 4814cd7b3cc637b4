"""Vector instructions for the CPU kernels, where Numba's vectorizer does not find them.

`Lanes` are LANES numbers of one type, or a *mask* of as many booleans. LLVM keeps them in the widest registers that the
processor has. They exist only inside compiled code, where these work lane by lane:

- `+ - * /`, `< <= == >= >`, `min` and `max`;
- `abs`, `math.sqrt`, `math.floor` and `math.ceil` on floats, which give floats;
- `& | ^ ~` on masks and integers, and `<< >>` on integers.

A plain number beside lanes takes their type. Nothing is fused or reordered, so each lane gets the bits that scalar code
would give, on every processor. No index is checked. Such code cannot run under NUMBA_DISABLE_JIT.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from voxlume.kernels.cpu.runtime import inline
from voxlume.kernels.interface import Array

LANES = 16
CACHE_LINE = 64  # bytes
Lanes: TypeAlias = Any  # for annotations

LANE_INDEX = ir.IntType(32)
LANE_BITS = ir.IntType(LANES)


class LanesType(types.Type):
    """Numba's type for lanes of one `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes of {dtype}")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@extending.register_model(LanesType)
class LanesModel(extending.models.PrimitiveModel):
    """How LLVM holds them."""

    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.dtype].get_value_type(), LANES))


MASK = LanesType(types.boolean)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE_INDEX, len(order))(order))


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any, lanes: LanesType) -> Any:
    if isinstance(value_type, LanesType):
        return value
    number = context.cast(builder, value, value_type, lanes.dtype)
    in_first_lane = builder.insert_element(context.get_value_type(lanes)(None), number, LANE_INDEX(0))
    return _shuffled(builder, in_first_lane, [0] * LANES)


def _shared_type(*operands: Any) -> LanesType | None:
    """That of the lanes among the operands. None where there are none, or they differ."""
    lanes = {operand for operand in operands if isinstance(operand, LanesType)}
    return lanes.pop() if len(lanes) == 1 else None


# Operators

Instruction: TypeAlias = Callable[..., Any]  # takes the builder and the operands


def _define(function: Any, for_floats: Instruction | None, for_integers: Instruction | None, operands: int = 2) -> None:
    """Make a Python function or operator work on lanes."""

    def result_type(*operand_types: Any) -> LanesType | None:
        lanes = _shared_type(*operand_types)
        if lanes is None or (for_floats if lanes.is_float else for_integers) is None:
            return None
        return MASK if function in COMPARISONS else lanes

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _shared_type(*signature.args)
        assert lanes is not None
        instruction = for_floats if lanes.is_float else for_integers
        assert instruction is not None
        operands = zip(values, signature.args, strict=True)
        return instruction(builder, *(_as_vector(context, builder, *operand, lanes) for operand in operands))

    if operands == 1:
        extending.type_callable(function)(lambda _: lambda a: result_type(a))
        extending.lower_builtin(function, LanesType)(generate)
        return
    extending.type_callable(function)(lambda _: lambda a, b: result_type(a, b))
    for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        extending.lower_builtin(function, *pair)(generate)


def _float_function(name: str) -> Instruction:
    def call(builder: Any, vector: Any) -> Any:
        full_name = f"llvm.{name}.v{LANES}{vector.type.element.intrinsic_name}"
        declared = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector.type, [vector.type]), full_name
        )
        return builder.call(declared, [vector])

    return call


def _comparing(symbol: str) -> tuple[Instruction, Instruction]:
    """For floats and for integers. A comparison with NaN is false."""
    return (
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
    )


def _choosing(symbol: str) -> tuple[Instruction, Instruction]:
    """The second operand where it compares so with the first. As in Python, a NaN that comes first stays."""
    for_floats, for_integers = _comparing(symbol)
    return (
        lambda builder, a, b: builder.select(for_floats(builder, b, a), b, a),
        lambda builder, a, b: builder.select(for_integers(builder, b, a), b, a),
    )


COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "==", operator.ge: ">=", operator.gt: ">"}
ARITHMETIC = {
    (operator.add, operator.iadd): (ir.IRBuilder.fadd, ir.IRBuilder.add),
    (operator.sub, operator.isub): (ir.IRBuilder.fsub, ir.IRBuilder.sub),
    (operator.mul, operator.imul): (ir.IRBuilder.fmul, ir.IRBuilder.mul),
    (operator.truediv, operator.itruediv): (ir.IRBuilder.fdiv, None),
    (operator.and_, operator.iand): (None, ir.IRBuilder.and_),
    (operator.or_, operator.ior): (None, ir.IRBuilder.or_),
    (operator.xor,): (None, ir.IRBuilder.xor),
    (operator.lshift,): (None, ir.IRBuilder.shl),
    (operator.rshift,): (None, ir.IRBuilder.ashr),
    (min,): _choosing("<"),
    (max,): _choosing(">"),
}


def _define_operators() -> None:
    for comparison, symbol in COMPARISONS.items():
        _define(comparison, *_comparing(symbol))
    for functions, instructions in ARITHMETIC.items():
        for function in functions:
            _define(function, *instructions)
    _define(operator.neg, ir.IRBuilder.fneg, ir.IRBuilder.neg, operands=1)
    _define(operator.invert, None, ir.IRBuilder.not_, operands=1)
    for function, name in ((abs, "fabs"), (math.sqrt, "sqrt"), (math.floor, "floor"), (math.ceil, "ceil")):
        _define(function, _float_function(name), None, operands=1)


_define_operators()


# Making lanes


@extending.intrinsic
def in_all_lanes(_: Any, number: Any) -> Any:
    lanes = LanesType(number)
    return lanes(number), lambda context, builder, _, values: _as_vector(context, builder, values[0], number, lanes)


@extending.intrinsic
def lane_numbers(_: Any) -> Any:
    """int32: 0, 1, 2 and so on."""
    return LanesType(types.int32)(), lambda *_: ir.VectorType(LANE_INDEX, LANES)(list(range(LANES)))


@extending.intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Of two plain numbers, the first gives the type."""
    lanes = _shared_type(chosen, otherwise) or LanesType(chosen)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return builder.select(*(_as_vector(context, builder, *operand, lanes) for operand in operands))

    return lanes(mask, chosen, otherwise), generate


@extending.intrinsic
def convert(_: Any, lanes: Any, number_class: Any) -> Any:
    """To a type such as `np.float32`. Floats are cut toward 0 to become integers. One that does not fit is of no use."""
    result = LanesType(number_class.instance_type)
    is_wider = result.dtype.bitwidth > lanes.dtype.bitwidth
    if lanes.is_float and result.is_float:
        instruction = ir.IRBuilder.fpext if is_wider else ir.IRBuilder.fptrunc
    elif lanes.is_float or result.is_float:
        instruction = ir.IRBuilder.fptosi if lanes.is_float else ir.IRBuilder.sitofp
    else:
        instruction = ir.IRBuilder.sext if is_wider else ir.IRBuilder.trunc

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return instruction(builder, values[0], context.get_value_type(result))

    return result(lanes, number_class), generate


@extending.intrinsic
def reinterpret(_: Any, lanes: Any, number_class: Any) -> Any:
    """The same bits, as another type of their width."""
    result = LanesType(number_class.instance_type)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(lanes, number_class), generate


# Memory. Arrays are contiguous, and indices are flat.


def aligned_empty(shape: tuple[int, ...], dtype: type) -> Array:
    """For Python to call. NumPy's own arrays begin anywhere, and lanes that span two cache lines are slow to store."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return np.ndarray(shape, dtype, memory, start)


def aligned_full(shape: tuple[int, ...], value: float, dtype: type) -> Array:
    array = aligned_empty(shape, dtype)
    array.fill(value)
    return array


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    if array_type.layout != "C":
        raise TypeError(f"lanes need a contiguous array, not {array_type}")
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@extending.intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    lanes = LanesType(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, context.get_value_type(lanes).as_pointer()), align=1)

    return lanes(array, types.intp), generate


@extending.intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, LanesType(array.dtype)), generate


@extending.intrinsic
def gather(_: Any, array: Any, at: Any, offsets: Any) -> Any:
    """Each lane is read from `at` plus its offset."""
    lanes = LanesType(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = _address(context, builder, array, *values[:2])
        vector = context.get_value_type(lanes)(None)
        for lane in map(LANE_INDEX, range(LANES)):
            number = builder.load(builder.gep(start, [builder.extract_element(values[2], lane)]))
            vector = builder.insert_element(vector, number, lane)
        return vector

    return lanes(array, types.intp, offsets), generate


@extending.intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for a cache line that is read soon. It may lie outside the array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[LANE_INDEX] * 3])
        declared = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        for_reading, to_keep, of_data = map(LANE_INDEX, (0, 3, 1))
        builder.call(declared, [address, for_reading, to_keep, of_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@extending.intrinsic
def gather_threes(_: Any, array: Any, at: Any, offsets: Any) -> Any:
    """Each lane reads a run of three numbers from `at` plus its offset. Gives lanes for each place in a run.

    That takes a load for each lane and a few shuffles, where `gather` would take a load for each number.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = _address(context, builder, array, *values[:2])
        run_pointer = ir.VectorType(context.get_value_type(array.dtype), 3).as_pointer()

        def run_of(lane: int) -> Any:
            address = builder.gep(start, [builder.extract_element(values[2], LANE_INDEX(lane))])
            return _shuffled(builder, builder.load(builder.bitcast(address, run_pointer), align=1), [0, 1, 2, 3])

        def joined(first: Any, second: Any, order: Iterable[int]) -> Any:
            order = list(order)
            return builder.shuffle_vector(first, second, ir.VectorType(LANE_INDEX, len(order))(order))

        def in_each_four(first: Any, second: Any, order: tuple[int, ...]) -> Any:
            return joined(first, second, (four + place for four in range(0, LANES, 4) for place in order))

        # Vector i has the runs of the lanes i, i + 4 and so on. Then each 4x4 block is transposed.
        halves = [joined(run_of(lane), run_of(lane + 4), range(8)) for lane in (0, 8, 1, 9, 2, 10, 3, 11)]
        a, b, c, d = (joined(halves[i], halves[i + 1], range(LANES)) for i in range(0, 8, 2))
        places = []
        for first in (0, 2):
            interleaving = (first, LANES + first, first + 1, LANES + first + 1)
            ab, cd = in_each_four(a, b, interleaving), in_each_four(c, d, interleaving)
            places += [in_each_four(ab, cd, (pair, pair + 1, LANES + pair, LANES + pair + 1)) for pair in (0, 2)]
        return cgutils.pack_array(builder, places[:3])

    return types.UniTuple(LanesType(array.dtype), 3)(array, types.intp, offsets), generate


# From lanes to one number


def _reduction(for_floats: Instruction, for_integers: Instruction) -> Any:
    """Combines the upper half of the lanes with the lower, until one is left. The result is of no use with NaN."""

    def reduce_lanes(_: Any, lanes: Any) -> Any:
        combine = for_floats if lanes.is_float else for_integers

        def generate(_: Any, builder: Any, signature: Any, values: Any) -> Any:
            (vector,) = values
            while half := vector.type.count // 2:
                halves = (_shuffled(builder, vector, list(range(first, first + half))) for first in (0, half))
                vector = combine(builder, *halves)
            return builder.extract_element(vector, LANE_INDEX(0))

        return lanes.dtype(lanes), generate

    return extending.intrinsic(reduce_lanes)


lane_sum = _reduction(ir.IRBuilder.fadd, ir.IRBuilder.add)
lane_min = _reduction(*_choosing("<"))
lane_max = _reduction(*_choosing(">"))


@extending.intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i. It is 0 where no lane is set."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], LANE_BITS), cgutils.intp_t)

    return types.intp(MASK), generate


@extending.intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest set bit. `bits &= bits - 1` goes on to the next."""
    return types.intp(types.intp), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@extending.intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return types.intp(types.intp), lambda _, builder, __, values: builder.ctpop(values[0])


# For each byte, the numbers of its set bits, and then the others. A load reads on into the next row, so there is one more.
SET_BITS = np.array([sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(257)], np.int32)


@inline
def list_lanes(numbers: Array, size: int, mask: Lanes, first_number: int) -> int:
    """Append the numbers of the set lanes to the `size` int32 `numbers`, without a branch. Gives the new size.

    Up to LANES places after the list's end are overwritten.
    """
    for first_lane in range(0, LANES, 8):
        byte = mask_bits(mask) >> first_lane & 0xFF
        store(numbers, size, load(SET_BITS, 8 * byte) + (first_number + first_lane))
        size += bit_count(byte)
    return size
