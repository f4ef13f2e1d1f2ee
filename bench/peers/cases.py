"""The cells that `src/axes.rs` times for redop."""

import math
from dataclasses import dataclass

BYTES = 1 << 30
OPERATORS = ("Sum", "ArgMax", "Variance", "LogSumExp")
ITEM_BYTES = {"f32": 4, "bf16": 2}


@dataclass(frozen=True)
class Cell:
    operator: str
    dtype: str
    shape_name: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"axes/{self.operator}/{self.dtype}/{self.shape_name}"

    @property
    def length(self) -> int:
        """The elements that make one output."""
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def outputs(self) -> int:
        return math.prod(self.shape) // self.length

    @property
    def input_bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]


def shapes(count: int) -> list[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    return [
        *(
            (f"rows of {width}", (count // width, width), (1,))
            for width in (3, 32, 768, 4096, 50257, 1 << 24)
        ),
        *((f"{width} columns", (count // width, width), (0,)) for width in (3, 64, 4096, 50257, 1 << 24)),
        ("NCHW", (count // (256 * 56 * 56), 256, 56, 56), (0, 2, 3)),
    ]


CELLS = [
    Cell(operator, dtype, *shape)
    for dtype, item in ITEM_BYTES.items()
    for shape in shapes(BYTES // item)
    for operator in OPERATORS
]
