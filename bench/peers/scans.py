"""Times eager and compiled PyTorch, and JAX, on the fixed cases among the lines of `redop-bench-scans`.

usage: scans.py FILE
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

# Choices that autotuning makes while other processes share the GPU must not be kept.
os.environ["TORCHINDUCTOR_AUTOTUNE_LOCAL_CACHE"] = "0"
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import torch
from timing import report, reporting_failure, time_call, time_jax
from torch import Tensor

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
WORKERS = 12
# PyTorch can take many seconds down this few columns, so it gets some rows and its time is scaled up.
FEW_COLUMNS, PARTS = 64, 64


@dataclass(frozen=True)
class Case:
    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    axis: int
    size: int

    @property
    def parts(self) -> int:
        return PARTS if self.axis == 0 and len(self.shape) == 2 and self.shape[1] <= FEW_COLUMNS else 1

    def random(self, parts: int) -> Tensor:
        return torch.randn(self.shape[0] // parts, *self.shape[1:], dtype=self.dtype, device="cuda")

    def compiled(self) -> Callable[[Tensor], Tensor]:
        """Widening costs nothing in a compiled function. In eager mode it would be a pass of its own."""
        torch.compiler.reset()
        function: Callable[[Tensor], Tensor] = torch.compile(
            lambda x: x.float().cumsum(self.axis).to(x.dtype), dynamic=False
        )
        return function

    def check(self, x: Tensor, found: Tensor) -> None:
        """The start of the first row. Eager PyTorch adds in bf16, so later sums can be far off."""
        start = tuple(slice(0, 16) if axis == self.axis else 0 for axis in range(len(self.shape)))
        torch.testing.assert_close(found[start].float(), x[start].float().cumsum(0), rtol=0.05, atol=0.2)


def run_torch(case: Case) -> None:
    x = case.random(case.parts)
    for who, scan in (
        ("PyTorch eager", partial(torch.cumsum, dim=case.axis)),
        ("PyTorch compiled", case.compiled()),
    ):
        with reporting_failure(f"{case.name}, {who}"):
            case.check(x, scan(x))
            report(case.name, who, case.parts * time_call(partial(scan, x), replays=3), case.size)
    torch.cuda.empty_cache()


def run_jax(cases: list[Case]) -> None:
    import jax
    import jax.numpy as jnp

    def compile_for(case: Case) -> Any:
        def scan(x: jax.Array) -> jax.Array:
            return jnp.cumsum(x, case.axis, dtype=jnp.float32).astype(x.dtype)

        dtype = jnp.float32 if case.dtype == torch.float32 else jnp.bfloat16
        return jax.jit(scan).lower(jax.ShapeDtypeStruct(case.shape, dtype)).compile()

    with ThreadPoolExecutor(8) as pool:
        functions = list(pool.map(compile_for, cases))
    for case, function in zip(cases, functions, strict=True):
        with reporting_failure(f"{case.name}, JAX"):
            x = case.random(1)
            same = jnp.from_dlpack(x)
            case.check(x, torch.from_dlpack(function(same)))  # type: ignore[attr-defined]
            report(case.name, "JAX", time_jax(partial(function, same), calls=10), case.size)


def main(path: str, worker: str | None = None) -> None:
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    lines = [line for line in lines if line["who"] == "redop"]
    cases = [
        Case(name, DTYPES[name.split("/")[1]], tuple(call["shape"]), call["axes"][0], line["bytes"])
        for line in lines
        if (name := line["case"]).startswith("scan/") and (call := line["call"])
    ]
    if worker is not None:
        for case in cases[int(worker) :: WORKERS]:
            case.compiled()(case.random(case.parts))
        return
    # These fill the compiler's cache.
    for process in [subprocess.Popen([sys.executable, *sys.argv, str(number)]) for number in range(WORKERS)]:
        process.wait()
    for line in (line for line in lines if line["case"].startswith("other scan/LogSumExp")):
        x = torch.randn(line["call"]["shape"], device="cuda")
        report(line["case"], "PyTorch eager", time_call(partial(x.logcumsumexp, 1)), line["bytes"])
    for case in cases:
        run_torch(case)
    run_jax(cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
