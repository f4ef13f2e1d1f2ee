"""The parts of `docs/performance.md` that are about scans."""

from statistics import geometric_mean, median

from markdown import table
from results import GIB, Results, label
from survey_tables import TORCH, describe


def scan_shapes(results: Results) -> str:
    def beside_best(case: str) -> list[str]:
        share = f"{results.share_of_copy(case):.0%}"
        if case not in compared:
            return [share, ""]
        peer = results.best_peer(case)
        return [share, f"{results.lead(case, peer):.2f}, {peer}"]

    def row(shape: str) -> list[str]:
        pairwise = results.speed(f"pairwise scan/f32/{shape}") / results.speed(f"scan/f32/{shape}")
        cells = [*beside_best(f"scan/f32/{shape}"), f"{pairwise:.2f}", *beside_best(f"scan/bf16/{shape}")]
        return [label(shape), *cells]

    compared = [case for case in results.named("scan/") if len(results.micros[case]) > 1]
    shapes = (case.removeprefix("scan/f32/") for case in results.named("scan/f32/"))
    heads = ["shape", "f32", "beside the best peer", "pairwise", "bf16", "beside the best peer"]
    best = geometric_mean(results.lead(case, results.best_peer(case)) for case in compared)
    sizes = [results.lead(case, "CUB") for case in results.named("scan size/")]
    return (
        f"{table(heads, map(row, shapes))}\n\n"
        f"The geometric mean beside the best peer of each is **{best:.2f}**. Beside CUB, a flat `f32` scan "
        f"is {results.lead(f'scan size/{GIB}', 'CUB'):.2f} times as fast on 1 GiB. From 4 KiB to that, the "
        f"geometric mean is {geometric_mean(sizes):.2f} and the least is {min(sizes):.2f}."
    )


def other_scans(results: Results) -> str:
    def other(case: str) -> list[str]:
        lead = f" ({results.lead(case, TORCH):.1f} times PyTorch)" if TORCH in results.micros[case] else ""
        return [case.removeprefix("other scan/"), f"{results.share_of_copy(case):.0%}{lead}", ""]

    def of_segments(case: str) -> list[str]:
        shares = (f"{results.share_of_copy(case.replace('f32', name)):.0%}" for name in ("f32", "bf16"))
        return [f"Sum, segments of {label(case.rsplit('/', 1)[1])}", *shares]

    rows = [*map(other, results.named("other scan/")), *map(of_segments, results.named("scan segments/f32/"))]
    return table(["share of a copy", "f32", "bf16"], rows)


def scan_survey(results: Results) -> str:
    def share(case: str) -> float:
        flat = float(results.calls[case]["flat_micros"])
        return max(results.share_of_copy(case), flat / results.micros[case]["redop"])

    cases = sorted(results.named("scan survey/"), key=share)
    worst = ([describe(results, case), f"{share(case):.0%}"] for case in cases[:4])
    return (
        f"With the seed {results.calls[cases[0]]['seed']}, the median is **{median(map(share, cases)):.0%}** "
        f"of the limit, and {sum(share(case) >= 0.6 for case in cases)} of the {len(cases)} scans reach 60%."
        f"\n\n{table(['the slowest scans', 'of the limit'], worst)}"
    )


def cpu_scans(results: Results) -> str:
    leads = {case.rsplit("/", 1)[1]: results.lead(case, "NumPy") for case in results.named("cpu scan/")}
    worst = min(leads, key=leads.__getitem__)
    return (
        f"On one thread and 32 MiB of `f32`, a flat scan is {leads['flat']:.2f} times as fast as "
        f"`numpy.cumsum`. Over the shapes above that fit, the geometric mean is "
        f"{geometric_mean(leads.values()):.2f}, and the least is {leads[worst]:.2f} ({worst})."
    )
