"""Times PyTorch, Triton, JAX and NumPy, checks their results, and prints one line of JSON for each figure."""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

# Choices that autotuning makes while other processes share the GPU must not be kept.
os.environ["TORCHINDUCTOR_AUTOTUNE_LOCAL_CACHE"] = "0"
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import numpy as np
import torch
import triton
import triton_kernels
from cases import BYTES, CELLS, Cell
from timing import report, reporting_failure, time_call, time_graph, time_jax
from triton_kernels import Results

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def in_torch(cell: Cell, widen: bool, x: torch.Tensor) -> Results:
    """Widening costs nothing in a compiled function. In eager mode it would be a pass of its own."""
    if cell.operator == "ArgMax":
        if len(cell.axes) == 1:
            return tuple(x.max(cell.axes[0]))
        values, pixels = x.flatten(2).max(2)
        best, images = values.max(0)
        return best, images * (x.shape[2] * x.shape[3]) + pixels.gather(0, images[None])[0]
    if cell.operator == "Sum":
        return (x.sum(cell.axes, dtype=torch.float32),)
    x = x.float() if widen else x
    return (x.var(cell.axes, correction=0) if cell.operator == "Variance" else x.logsumexp(cell.axes),)


def check(cell: Cell, who: str, x: torch.Tensor, found: float) -> None:
    """Compares the last output with float64. The tolerance admits results in bf16."""
    row = x.select(0 if cell.axes == (1,) else 1, -1).double().flatten()
    references = {
        "Sum": row.sum,
        "ArgMax": row.max,
        "Variance": partial(row.var, correction=0),
        "LogSumExp": partial(row.logsumexp, 0),
    }
    expected = float(references[cell.operator]())
    slack = 1e-4 * math.sqrt(cell.length) if cell.operator == "Sum" else 0.01
    if not math.isclose(found, expected, rel_tol=0.02, abs_tol=slack):
        raise ValueError(f"{cell.name}: {who} gives {found}, not {expected}")


def compiled(cell: Cell) -> Callable[[torch.Tensor], Results]:
    torch.compiler.reset()
    function: Callable[[torch.Tensor], Results] = torch.compile(
        lambda x: in_torch(cell, True, x), dynamic=False
    )
    return function


def best_triton(cell: Cell, x: torch.Tensor) -> Callable[[torch.Tensor], Results]:
    reducers = [triton_kernels.reducer(cell, tile) for tile in triton_kernels.tiles(cell)]
    return min(reducers, key=lambda reduce: time_call(partial(reduce, x), replays=1))


def input_of(cell: Cell, data: dict[str, Any]) -> Any:
    return data[cell.dtype][: math.prod(cell.shape)].reshape(cell.shape)


def run_torch(cells: list[Cell], data: dict[str, torch.Tensor]) -> None:
    for cell in cells:
        x = input_of(cell, data)
        contenders: dict[str, Callable[[], Callable[[torch.Tensor], Results]]] = {
            "PyTorch eager": partial(partial, in_torch, cell, False),
            "PyTorch compiled": partial(compiled, cell),
            "Triton": partial(best_triton, cell, x),
        }
        for who, make in contenders.items():
            with reporting_failure(f"{cell.name}, {who}"):
                reduce = make()
                results = reduce(x)
                check(cell, who, x, float(results[0][-1]))
                size = cell.input_bytes + sum(result.nbytes for result in results)
                report(cell.name, who, time_call(partial(reduce, x)), size)
        torch.cuda.empty_cache()


def run_jax(cells: list[Cell], data: dict[str, torch.Tensor]) -> None:
    import jax
    import jax.numpy as jnp

    def in_jax(cell: Cell, x: jax.Array) -> tuple[jax.Array, ...]:
        if cell.operator == "ArgMax":
            rows = x if len(cell.axes) == 1 else jnp.moveaxis(x, 1, 0).reshape(cell.outputs, -1)
            axis = cell.axes[0] if len(cell.axes) == 1 else 1
            # Indices alone, which JAX finds in one pass.
            return (rows.argmax(axis),)
        reduce = {"Sum": jnp.sum, "Variance": jnp.var, "LogSumExp": jax.nn.logsumexp}[cell.operator]
        return (reduce(x.astype(jnp.float32), cell.axes),)

    def compile_for(cell: Cell) -> Any:
        return (
            jax.jit(partial(in_jax, cell))
            .lower(jax.ShapeDtypeStruct(cell.shape, arrays[cell.dtype].dtype))
            .compile()
        )

    arrays = {name: jnp.from_dlpack(values) for name, values in data.items()}
    with ThreadPoolExecutor(8) as pool:
        functions = list(pool.map(compile_for, cells))
    for _, group in itertools.groupby(
        zip(cells, functions, strict=True), lambda pair: (pair[0].dtype, pair[0].shape_name)
    ):
        pairs = list(group)
        x, same = input_of(pairs[0][0], arrays), input_of(pairs[0][0], data)
        for cell, function in pairs:
            (result,) = function(x)
            found = float(result[-1])
            if cell.operator == "ArgMax":
                found = float(same.select(0 if cell.axes == (1,) else 1, -1).flatten()[int(result[-1])])
            check(cell, "JAX", same, found)
            report(cell.name, "JAX", time_jax(partial(function, x)), cell.input_bytes + result.nbytes)
    print(json.dumps({"JAX": jax.__version__}))


def run_single_cases(data: dict[str, torch.Tensor]) -> None:
    def logits(rows: int, number: int) -> torch.Tensor:
        return data["bf16"][number * rows * 128256 :][: rows * 128256].view(rows, -1).argmax(1)

    for rows, calls in ((1, 256), (64, 64)):
        report(
            f"logits/{rows}",
            "PyTorch eager",
            time_graph(partial(logits, rows), calls),
            rows * (2 * 128256 + 8),
        )
    for name, values in data.items():
        report(f"array/TopK<8>/{name}", "PyTorch eager", time_call(partial(values.topk, 8)), BYTES)

    host = data["f32"][: 64 << 20].cpu().numpy()
    for name, function in (("Sum", np.sum), ("Max", np.max), ("Variance", np.var)):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            function(host)
            times.append(time.perf_counter() - start)
        report(f"cpu/{name}", "NumPy", statistics.median(times) * 1e6, host.nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filters", nargs="*", default=[""], help="run only the cells whose names contain one of these"
    )
    parser.add_argument(
        "--workers", type=int, default=14, help="processes that fill the compilers' caches first"
    )
    parser.add_argument("--worker", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    cells = [cell for cell in CELLS if any(text in cell.name for text in options.filters)]

    if options.worker is not None:
        for cell in cells[options.worker :: options.workers]:
            x = torch.empty(cell.shape, dtype=DTYPES[cell.dtype], device="cuda")
            compiled(cell)(x)
            for tile in triton_kernels.tiles(cell):
                triton_kernels.reducer(cell, tile)(x)
            torch.cuda.empty_cache()
        return
    commands = [
        [sys.executable, *sys.argv, f"--worker={number}"]
        for number in range(min(options.workers, len(cells)))
    ]
    for worker in [subprocess.Popen(command) for command in commands]:
        worker.wait()

    print(json.dumps({"PyTorch": torch.__version__, "Triton": triton.__version__, "NumPy": np.__version__}))
    torch.manual_seed(0)
    data = {
        name: torch.randn(BYTES // dtype.itemsize, dtype=dtype, device="cuda")
        for name, dtype in DTYPES.items()
    }
    run_single_cases(data)
    run_torch(cells, data)
    run_jax(cells, data)


if __name__ == "__main__":
    main()
