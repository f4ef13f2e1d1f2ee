"""The parts of `docs/performance.md` that are about collectives, from one run or several."""

from itertools import combinations
from statistics import geometric_mean, median

from markdown import table
from results import Results, size_of

CALLS = {
    "ReduceScatter": "reduce_scatter",
    "AllReduce": "all_reduce",
    "Broadcast": "broadcast",
    "AllToAll": "all_to_all",
}


def best(results: Results, case: str, prefix: str) -> list[float]:
    """For each run, the best time of the contenders whose names start that way."""
    runs = (times for who, times in results.runs[case].items() if who.startswith(prefix))
    return [min(times) for times in zip(*runs, strict=True)]


def scatter(results: Results) -> str:
    def cell(case: str) -> str:
        return f"{median(results.runs[case]['redop']):.1f} / {median(best(results, case, 'NCCL')):.1f}"

    series = [(ranks, dtype) for ranks in (2, 8) for dtype in ("float", "bfloat16")]
    columns = [results.named(f"ranks/ReduceScatter/auto/{ranks}/{dtype}/") for ranks, dtype in series]
    rows = ([size_of(cases[0]), *map(cell, cases)] for cases in zip(*columns, strict=True))
    return table(["µs, redop / NCCL", *(f"{ranks} ranks, {dtype}" for ranks, dtype in series)], rows)


def slowest_beside_larger(results: Results, who: str) -> float:
    """The most that any call takes in any run, beside the same call on a larger message."""
    series: dict[str, list[list[float]]] = {}
    for case in (case for case in results.named("ranks/") if "/auto/" in case):
        series.setdefault(case.rsplit("/", 1)[0], []).append(results.runs[case][who])
    pairs = (pair for sizes in series.values() for pair in combinations(sizes, 2))
    return max(small / large for pair in pairs for small, large in zip(*pair, strict=True))


def collectives(results: Results) -> str:
    def row(name: str, prefix: str, who: str, peer: str) -> list[str]:
        def leads(case: str) -> list[float]:
            theirs = results.runs[case][peer] if peer == "redop" else best(results, case, peer)
            return [its / own for its, own in zip(theirs, results.runs[case][who], strict=True)]

        cases = [case for case in results.named(f"ranks/{prefix}/") if who in results.runs[case]]
        runs = list(zip(*map(leads, cases), strict=True))
        means = ", ".join(f"{geometric_mean(run):.2f}" for run in runs)
        return [name, str(len(cases)), means, f"{min(map(min, runs)):.2f}"]

    rows = [
        *((f"`{name}`", f"{call}/auto", "redop", "NCCL") for call, name in CALLS.items()),
        *(
            (f"`{name}` of plain buffers", f"{call}/auto", "redop staged", "NCCL plain")
            for call, name in CALLS.items()
        ),
        *(
            (f"a ring, {protocol}", f"ReduceScatter/ring-{protocol}", "redop", "NCCL")
            for protocol in ("Simple", "LL", "LL128")
        ),
        ("`Order::Pairwise`, beside our `Sum`", "ReduceScatter/auto", "redop pairwise", "redop"),
        ("a user's operator, beside our `Sum`", "ReduceScatter/auto", "redop user's op", "redop"),
    ]
    heads = ["speed-up over NCCL", "cases", "geometric mean of each run", "worst case of any"]
    symmetric, plain = (slowest_beside_larger(results, who) for who in ("redop", "redop staged"))
    return (
        f"{table(heads, (row(*cells) for cells in rows))}\n\n"
        f"A message takes at most {symmetric:.2f} times as long as a larger one, "
        f"or {plain:.2f} with plain buffers."
    )


def network(results: Results) -> str:
    def row(case: str) -> list[str]:
        ours, theirs, bare = (
            median(results.runs[case][who]) for who in ("redop", "NCCL", "NCCL send and receive")
        )
        times = (f"{micros / 1e3:.0f}" for micros in (ours, theirs, bare))
        return [case.removeprefix("network/"), *times, f"{ours / bare - 1:+.0%}"]

    heads = [
        "`NCCL_P2P_NET_CHUNKSIZE`",
        "redop, ms",
        "`ncclReduceScatter`",
        "bare sends",
        "beside bare sends",
    ]
    return table(heads, map(row, results.named("network/")))
