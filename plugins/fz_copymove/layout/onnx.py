"""Writes a small graph in ONNX, the form in which OpenCV takes a network. Field numbers are those of onnx.proto."""

from collections.abc import Sequence

import numpy as np

from fz_copymove.shared.arrays import Floats

IR_VERSION, OPERATOR_SET = 7, 13
FLOAT, STRING, INTEGERS = 1, 3, 7  # the type of a tensor; two types of attribute


class Graph:
    """Operations on one input, which is named `source`. The last one added gives the output."""

    source = "source"

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def constant(self, array: Floats) -> str:
        name, sides = f"constant{len(self._constants)}", b"".join(_field(1, side) for side in array.shape)
        self._constants.append(sides + _field(2, FLOAT) + _field(8, name) + _field(9, array.astype("<f4").tobytes()))
        return name

    def add(self, operation: str, *inputs: str, **attributes: str | Sequence[int]) -> str:
        """Returns the name of the result."""
        name = f"node{len(self._nodes)}"
        node = b"".join(_field(1, one) for one in inputs) + _field(2, name) + _field(3, name) + _field(4, operation)
        self._nodes.append(node + b"".join(_field(5, _attribute(*pair)) for pair in attributes.items()))
        return name

    def encoded(self, channels: int) -> np.typing.NDArray[np.uint8]:
        """For an input of one picture with `channels` planes of any size."""
        graph = b"".join([*(_field(1, node) for node in self._nodes), *(_field(5, one) for one in self._constants)])
        graph += _field(11, _port(self.source, [1, channels, "height", "width"]))
        graph += _field(12, _port(f"node{len(self._nodes) - 1}", [1, "planes", "rows", "columns"]))
        return np.frombuffer(_field(1, IR_VERSION) + _field(7, graph) + _field(8, _field(2, OPERATOR_SET)), np.uint8)


def _attribute(name: str, value: str | Sequence[int]) -> bytes:
    if isinstance(value, str):
        return _field(1, name) + _field(4, value) + _field(20, STRING)
    return _field(1, name) + b"".join(_field(8, one) for one in value) + _field(20, INTEGERS)


def _port(name: str, sides: list[int | str]) -> bytes:
    shape = b"".join(_field(1, _field(1 if isinstance(side, int) else 2, side)) for side in sides)
    return _field(1, name) + _field(2, _field(1, _field(1, FLOAT) + _field(2, shape)))


def _field(number: int, value: int | str | bytes) -> bytes:
    """One field of a protocol buffer."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
