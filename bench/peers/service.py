"""Times CuPy's first call of a new reduction, and the host's part of `torch.sum`, as `service/` does."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable

os.environ["CUPY_CACHE_DIR"] = tempfile.mkdtemp()
os.environ["CUDA_CACHE_DISABLE"] = "1"
# By default CuPy builds on CUB, which takes it seconds.
os.environ["CUPY_ACCELERATORS"] = ""

import cupy
import torch

LENGTH = 1 << 20
CALLS = 200


def report(case: str, who: str, seconds: list[float]) -> None:
    micros = statistics.median(seconds) * 1e6
    print(json.dumps({"case": f"service/{case}", "who": who, "micros": micros, "bytes": 0}))


def first_call(values: cupy.ndarray, factor: int) -> float:
    start = time.perf_counter()
    kernel = cupy.ReductionKernel(
        "T x", "T y", f"x * x * {factor}", "a + b", "y = a", "0", f"squares{factor}"
    )
    found = float(kernel(values))
    seconds = time.perf_counter() - start
    if found != 4 * factor * LENGTH:
        raise ValueError(f"CuPy gives {found}")
    return seconds


def burst(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - start) / CALLS


def main() -> None:
    x, out = torch.ones(1024, device="cuda"), torch.zeros((), device="cuda")
    report("unprepared call", "torch.sum", [burst(lambda: torch.sum(x, 0, out=out)) for _ in range(101)])
    report("unprepared call, new output", "torch.sum", [burst(lambda: torch.sum(x)) for _ in range(101)])
    values = cupy.asarray([2.0] * LENGTH, dtype=cupy.float32)
    report("first call, the first in a process", "CuPy", [first_call(values, 1)])
    report("first call", "CuPy", [first_call(values, factor) for factor in range(2, 9)])
    print(json.dumps({"CuPy": cupy.__version__}))


if __name__ == "__main__":
    main()
