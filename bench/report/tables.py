"""The generated parts of `docs/performance.md`. Each replaces what follows a comment with its name."""

from statistics import geometric_mean

from collective_tables import collectives, network, scatter
from group_tables import group_survey, groups_by_key, other_groups
from map_tables import map_rows, map_survey
from markdown import table
from results import Results, axis_cells, label, size_of
from scan_tables import cpu_scans, other_scans, scan_shapes, scan_survey
from survey_tables import cliffs, cpu_survey, survey


def summary(name: str, leads: list[float]) -> list[str]:
    return [name, str(len(leads)), f"{geometric_mean(leads):.2f}", f"{min(leads):.2f}"]


def setup(results: Results) -> str:
    versions = ", ".join(f"{name} {value}" for name, value in results.versions.items() if name != "gpu")
    return f"{results.versions['gpu']}; {versions}. The ceiling is {results.ceiling:,.0f} GB/s."


def sizes(results: Results) -> str:
    def row(case: str) -> list[str]:
        times = (f"{results.micros[case][who]:.2f}" for who in ("redop", "CUB"))
        return [size_of(case), *times, f"{results.lead(case, 'CUB'):.2f}"]

    cases = results.named("size/")
    mean = geometric_mean(results.lead(case, "CUB") for case in cases)
    rows = [*map(row, cases), ["geometric mean", "", "", f"**{mean:.2f}**"]]
    return table(["input", "redop, µs", "CUB, µs", "speed-up"], rows)


def operators(results: Results) -> str:
    types = ("f32", "bf16", "f64", "i8", "fp8")
    names = dict.fromkeys(case.split("/")[1] for case in results.named("array/"))

    def cell(case: str) -> str:
        peers = [who for who in results.micros.get(case, ()) if who != "redop"]
        beside = "".join(f" ({who}: {results.share(case, who):.0%})" for who in peers)
        return f"{results.share(case):.0%}{beside}" if case in results.micros else ""

    rows = ([f"`{name}`", *(cell(f"array/{name}/{dtype}") for dtype in types)] for name in names)
    return table(["operator", *types], rows)


def composed(results: Results) -> str:
    cases = results.named("composed/")
    rows = ([case.removeprefix("composed/"), f"{results.share(case):.0%}"] for case in cases)
    return table(["on 1 GiB", "of the ceiling"], rows)


def axes(results: Results) -> str:
    def cell(case: str) -> str:
        return f"{results.share(case):.0%}, {results.lead(case, results.best_peer(case)):.2f}"

    kinds, shapes = axis_cells(results)
    rows = ([label(shape), *(cell(f"{kind}/{shape}") for kind in kinds)] for shape in shapes)
    return table(["shape", *map(label, kinds)], rows)


def peers(results: Results) -> str:
    cases = results.named("axes/")
    names = dict.fromkeys(who for case in cases for who in results.micros[case] if who != "redop")
    rows = [summary(who, [results.lead(c, who) for c in cases if who in results.micros[c]]) for who in names]
    rows.append(summary("the best of each cell", [results.lead(c, results.best_peer(c)) for c in cases]))
    pairs = [(case, case.replace("pairwise/", "axes/")) for case in results.named("pairwise/")]
    ordered = [results.micros[free]["redop"] / results.micros[case]["redop"] for case, free in pairs]
    rows.append(summary("`Sum` under `Order::Pairwise`, beside `Order::Fastest`", ordered))
    return table(["beside", "cells", "geometric mean", "worst cell"], rows)


def others(results: Results) -> str:
    def row(case: str) -> list[str]:
        peer = results.best_peer(case)
        ours, theirs = (results.micros[case][who] for who in ("redop", peer))
        share = f"{results.share(case):.0%}"
        return [label(case), f"{ours:,.1f}", share, f"{peer}, {theirs:,.1f}", f"{theirs / ours:.2f}"]

    cases = [*results.named("segments/"), *results.named("logits/")]
    return table(["case", "redop, µs", "of the ceiling", "peer, µs", "speed-up"], map(row, cases))


def cpu(results: Results) -> str:
    cases = results.named("cpu/")
    names = list(results.micros[cases[0]])
    rows = ([f"`{case[4:]}`", *(f"{results.speed(case, who):.1f}" for who in names)] for case in cases)
    return table(["GB/s", *names], rows)


def service(results: Results) -> str:
    def time(micros: float) -> str:
        return f"{micros / 1e3:.1f} ms" if micros >= 100 else f"{micros:.2f} µs"

    def row(case: str) -> list[str]:
        times = results.micros[case]
        peer = ", ".join(f"{who}, {time(micros)}" for who, micros in times.items() if who != "redop")
        return [case.removeprefix("service/"), time(times["redop"]), peer]

    load = results.load
    host, device = (size / (1 << 20) for size in load["growth"])
    return (
        f"{table(['median time', 'redop', 'peer'], map(row, results.named('service/')))}\n\n"
        f"16 threads made {load['calls']:,} mixed calls, with bad ones among them, "
        f"in {load['seconds']:.0f} s.\n"
        f"{load['wrong']} were wrong. After the first round, host memory grew by {host:.1f} MiB "
        f"and device memory by {device:.1f} MiB."
    )


# Each part, by the start of the names of the cases that it needs.
PARTS = {
    "ceiling": [setup],
    "size/": [sizes],
    "array/": [operators],
    "composed/": [composed],
    "survey/": [survey],
    "cliff/": [cliffs],
    "axes/": [axes, peers],
    "segments/": [others],
    "rows/": [map_rows],
    "map survey/": [map_survey],
    "scan/": [scan_shapes, other_scans],
    "scan survey/": [scan_survey],
    "cpu scan/": [cpu_scans],
    "by key/": [groups_by_key, other_groups],
    "group survey/": [group_survey],
    "cpu/": [cpu],
    "cpu survey/": [cpu_survey],
    "ranks/": [scatter, collectives],
    "network/": [network],
    "service/": [service],
}
