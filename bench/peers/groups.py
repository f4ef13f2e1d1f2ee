"""Times PyTorch on the cases that it has, among the lines of `redop-bench-groups`.

usage: groups.py FILE
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from timing import CALLS, report, reporting_failure, time_call, time_graph, time_once
from torch import Tensor

TORCH = "PyTorch eager"
# Its deterministic mode can take seconds, so it gets this many elements, once, and its time is scaled up.
FEW_ELEMENTS = 1 << 22


def index_add(length: int, width: int, groups: int) -> Callable[[], Tensor]:
    keys = torch.randint(groups, (length,), dtype=torch.int32, device="cuda")
    values = torch.randn(length, width, device="cuda").squeeze(1)

    def sums() -> Tensor:
        return values.new_zeros(groups, *values.shape[1:]).index_add_(0, keys, values)

    return sums


def by_key(name: str, call: dict[str, Any], size: int) -> None:
    length, width, groups = call["keys"], call["width"], call["groups"]
    sums = index_add(length, width, groups)
    sums()
    # Atomics on a few groups take a large part of a second.
    report(name, TORCH, time_call(sums, replays=3) if width > 1 else time_once(sums), size)
    few = index_add(FEW_ELEMENTS // width, width, groups)
    torch.use_deterministic_algorithms(True)
    index_add(2, width, groups)()
    report(name, "PyTorch deterministic", time_once(few) * length * width / FEW_ELEMENTS, size)
    torch.use_deterministic_algorithms(False)


def other(call: dict[str, Any], size: int) -> float | None:
    if "bins" in call:
        x = torch.randn(size // 4, device="cuda")
        return min(time_once(lambda: torch.histc(x, call["bins"], -3, 3)) for _ in range(4))
    if "k" in call:
        logits = torch.randn(CALLS, *call["shape"], device="cuda").bfloat16()
        return time_graph(lambda number: torch.topk(logits[number], call["k"]))
    if "len" in call:
        x = torch.randn(call["len"], device="cuda")
        return min(time_once(x.median) for _ in range(3))
    if "lengths" in call:
        tensors = [torch.randn(length, device="cuda") for length in call["lengths"]]
        return time_call(lambda: torch._foreach_norm(tensors))
    return None


def main(path: str) -> None:
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for line in (line for line in lines if line["who"] == "redop"):
        name, call, size = line["case"], line["call"], line["bytes"]
        with reporting_failure(name):
            if name.startswith("by key/") and name.endswith("/Uniform/Sum"):
                by_key(name, call, size)
            is_plain = not name.endswith("pairwise") and "Drawdown" not in name
            if name.startswith("other groups/") and is_plain and (micros := other(call, size)):
                report(name, TORCH, micros, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
