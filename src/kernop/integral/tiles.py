"""Tiles: small matrices that stay in vector registers inside a Numba loop.

Numba's own vectoriser keeps sums over neighbours in memory. These intrinsics say the same
arithmetic in LLVM's portable vector types, which become AVX2, AVX-512 or NEON as the machine
allows. A tile's shape is fixed when a loop is compiled, by the type of its argument `shape`.
Arrays are flat, and nothing here checks bounds.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

DOT_WIDTH = 8
_FUSE = ("contract",)
_INDEX = ir.IntType(32)
_ONE = _INDEX(1)

Shape = np.ndarray


@cache
def tile_shape(rows: int, lanes: int) -> Shape:
    """A value whose Numba type carries both numbers."""
    return np.zeros(1, [("tile", np.uint8, (rows, lanes))])


class _Tile(types.Type):
    def __init__(self, dtype: Any, rows: int, lanes: int) -> None:
        self.dtype, self.rows, self.lanes = dtype, rows, lanes
        super().__init__(f"Tile({dtype}, {rows}, {lanes})")


@register_model(_Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _Tile) -> None:
        row = ir.VectorType(manager.lookup(tile.dtype).get_value_type(), tile.lanes)
        super().__init__(manager, tile, ir.ArrayType(row, tile.rows))


class _Rows:
    """Emits reads and writes of the vectors that start at `start + row * stride` of an array."""

    def __init__(
        self, context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: int
    ) -> None:
        self.builder = builder
        self.first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
        self.vector = ir.VectorType(context.get_value_type(kind.dtype), lanes)

    def _address(self, row: int, stride: Any) -> Any:
        step = self.builder.mul(stride, stride.type(row)) if row else _INDEX(0)
        return self.builder.gep(self.first, [step])

    def _pointer(self, row: int, stride: Any) -> Any:
        return self.builder.bitcast(self._address(row, stride), self.vector.as_pointer())

    def load(self, row: int = 0, stride: Any = None) -> Any:
        return self.builder.load(self._pointer(row, stride), align=1)

    def store(self, value: Any, row: int = 0, stride: Any = None) -> None:
        self.builder.store(value, self._pointer(row, stride), align=1)

    def broadcast(self, row: int, stride: Any = _ONE) -> Any:
        """The first number of a row, in every lane."""
        number = self.builder.load(self._address(row, stride))
        single = self.builder.insert_element(self.vector(ir.Undefined), number, _INDEX(0))
        return _shuffle(self.builder, single, single, [0] * self.vector.count)


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(lanes))(lanes))


def _multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_FUSE), total, flags=_FUSE)


def _unpack(builder: Any, tile: Any) -> list[Any]:
    return [builder.extract_value(tile, row) for row in range(tile.type.count)]


@intrinsic
def extents(_: Any, shape: Any) -> Any:
    """The rows and lanes of `shape`, as constants."""
    pair, numbers = types.UniTuple(types.intp, 2), shape.dtype.typeof("tile").shape
    return pair(shape), lambda context, *_: context.get_value_type(pair)(list(numbers))


@intrinsic
def zeros(_: Any, shape: Any, like: Any) -> Any:
    """A tile of zeros with the number type of the array `like`."""
    tile = _Tile(like.dtype, *shape.dtype.typeof("tile").shape)
    return tile(shape, like), lambda context, *_: context.get_value_type(tile)(None)


@intrinsic
def load(_: Any, shape: Any, array: Any, start: Any, stride: Any) -> Any:
    """tile[r, c] = array[start + r * stride + c]"""
    tile = _Tile(array.dtype, *shape.dtype.typeof("tile").shape)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows = _Rows(context, builder, array, args[1], args[2], tile.lanes)
        return cgutils.pack_array(builder, [rows.load(row, args[3]) for row in range(tile.rows)])

    return tile(shape, array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, tile: Any, array: Any, start: Any, stride: Any) -> Any:
    """array[start + r * stride + c] = tile[r, c]"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        rows = _Rows(context, builder, array, args[1], args[2], tile.lanes)
        for row, vector in enumerate(_unpack(builder, args[0])):
            rows.store(vector, row, args[3])

    return types.void(tile, array, types.intp, types.intp), emit


@intrinsic
def add_outer(_: Any, tile: Any, left: Any, i: Any, stride: Any, right: Any, j: Any) -> Any:
    """tile[r, c] + left[i + r * stride] * right[j + c]"""
    return _accumulate(_Rows.broadcast, tile, left, right)


@intrinsic
def add_products(_: Any, tile: Any, left: Any, i: Any, stride: Any, right: Any, j: Any) -> Any:
    """tile[r, c] + left[i + r * stride + c] * right[j + c]"""
    return _accumulate(_Rows.load, tile, left, right)


def _accumulate(read: Callable[..., Any], tile: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows = _Rows(context, builder, left, args[1], args[2], tile.lanes)
        vector = _Rows(context, builder, right, args[4], args[5], tile.lanes).load()
        sums = [
            _multiply_add(builder, read(rows, row, args[3]), vector, total)
            for row, total in enumerate(_unpack(builder, args[0]))
        ]
        return cgutils.pack_array(builder, sums)

    return tile(tile, left, types.intp, types.intp, right, types.intp), emit


@intrinsic
def add_combination(_: Any, tile: Any, left: Any, i: Any, out: Any, j: Any) -> Any:
    """out[j + c] += Σ_r left[i + r] * tile[r, c]"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        factors = _Rows(context, builder, left, args[1], args[2], tile.lanes)
        target = _Rows(context, builder, out, args[3], args[4], tile.lanes)
        total = target.load()
        for row, vector in enumerate(_unpack(builder, args[0])):
            total = _multiply_add(builder, factors.broadcast(row), vector, total)
        target.store(total)

    return types.void(tile, left, types.intp, out, types.intp), emit


@intrinsic
def store_row_sums(_: Any, tile: Any, out: Any, start: Any) -> Any:
    """out[start + r] = Σ_c tile[r, c], for a square tile of `DOT_WIDTH`."""
    neighbours = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
    halves = [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vectors = _unpack(builder, args[0])
        for picks in (neighbours, neighbours, halves):
            vectors = [
                builder.fadd(*(_shuffle(builder, left, right, lanes) for lanes in picks))
                for left, right in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        _Rows(context, builder, out, args[1], args[2], tile.rows).store(vectors[0])

    return types.void(tile, out, types.intp), emit
