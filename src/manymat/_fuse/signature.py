"""The shapes of one problem's arrays, written as for `numpy.vectorize`."""

from __future__ import annotations

import re
from collections.abc import Sequence

Axes = tuple[str, ...]
Shape = tuple[int, ...]

_OPERAND = r"\((?:\w+(?:,\w+)*)?\)"
_SIGNATURE = re.compile(rf"{_OPERAND}(?:,{_OPERAND})*->{_OPERAND}(?:,{_OPERAND})*")


class Signature:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError('fuse takes a signature first, as in @manymat.fuse("(n,n),(n)->(n)")')
        self.text = "".join(text.split())
        if not _SIGNATURE.fullmatch(self.text):
            raise ValueError(f'{text!r} is not a signature such as "(n,n),(n),()->(n)"')
        self.inputs, self.outputs = (
            [tuple(filter(None, axes.split(","))) for axes in re.findall(r"\((.*?)\)", side)]
            for side in self.text.split("->")
        )

    def own_shapes(self, names: Sequence[str], shapes: Sequence[Shape]) -> list[Shape]:
        """Of the inputs, without their batch axes."""
        sizes: dict[str, int] = {}
        for name, shape, axes in zip(names, shapes, self.inputs, strict=True):
            if not _fits(shape[len(shape) - len(axes) :], axes, sizes):
                raise ValueError(
                    f"{name} has shape {shape}, but must have {_told(axes, sizes, '...')}"
                )
        pairs = zip(shapes, self.inputs, strict=True)
        return [tuple(map(int, x[len(x) - len(axes) :])) for x, axes in pairs]

    def check_results(
        self, function: str, inputs: Sequence[Shape], results: Sequence[Shape]
    ) -> None:
        if len(results) != len(self.outputs):
            raise ValueError(
                f"{function} gives {len(results)} results, "
                f"but its signature has {len(self.outputs)}"
            )
        sizes: dict[str, int] = {}
        pairs = zip([*inputs, *results], self.inputs + self.outputs, strict=True)
        for number, (shape, axes) in enumerate(pairs, -len(inputs)):
            if not _fits(shape, axes, sizes):
                raise ValueError(
                    f"{function}'s result {number} has shape {shape}, but its signature says "
                    + _told(axes, sizes)
                )


def _fits(shape: Shape, axes: Axes, sizes: dict[str, int]) -> bool:
    """A name that is new takes its size from this shape. A number is its own size."""
    return len(shape) == len(axes) and all(
        sizes.setdefault(axis, int(axis) if axis.isdecimal() else length) == length
        for axis, length in zip(axes, shape, strict=True)
    )


def _told(axes: Axes, sizes: dict[str, int], *before: str) -> str:
    known = [
        f"{axis} = {sizes[axis]}"
        for axis in dict.fromkeys(axes)
        if axis in sizes and not axis.isdecimal()
    ]
    return f"({', '.join([*before, *axes])})" + (f", where {' and '.join(known)}" if known else "")
