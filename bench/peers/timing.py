"""Times GPU work as `common/timer.rs` does, and prints figures."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

CALLS = 4
REPLAYS = 7


def report(case: str, who: str, micros: float, size: int) -> None:
    print(json.dumps({"case": case, "who": who, "micros": micros, "bytes": size}), flush=True)


@contextmanager
def reporting_failure(what: str) -> Iterator[None]:
    """A peer that fails in one case is still timed in the others."""
    try:
        yield
    except Exception as error:
        print(json.dumps({"failed": f"{what}: {error}"}), flush=True)


def time_once(call: Callable[[], object]) -> float:
    """In microseconds."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3


def time_graph(call: Callable[[int], object], calls: int = CALLS, replays: int = REPLAYS) -> float:
    call(0)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        graph.capture_begin()
        for number in range(calls):
            call(number)
        graph.capture_end()
    evictor, times = torch.empty(128 << 20, device="cuda"), []
    for _ in range(replays):
        evictor.sum()
        times.append(time_once(graph.replay) / calls)
    return statistics.median(times)


def time_call(call: Callable[[], object], replays: int = REPLAYS) -> float:
    return time_graph(lambda _: call(), replays=replays)


def time_jax(call: Callable[[], object], calls: int = 40) -> float:
    """JAX has no events, so the cost of waiting is taken out by difference."""
    import jax

    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            results = call()
        jax.block_until_ready(results)
        return time.perf_counter() - start

    few, many = (min(seconds(count) for _ in range(3)) for count in (2, 2 + calls))
    return (many - few) / calls * 1e6
