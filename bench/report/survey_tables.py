"""The parts of `docs/performance.md` that are about the survey."""

from statistics import geometric_mean, median

from markdown import table
from results import Results

TORCH = "PyTorch eager"


def describe(results: Results, case: str) -> str:
    call = results.calls[case]["call"]
    order = ", pairwise" if call["order"] == "Pairwise" else ""
    where = (
        call["segments"] or f"{call['shape']} over {call['axes']}, strides {call['layouts'][0]['strides']}"
    )
    return f"{call['kind']}{order}: {where}"


def survey(results: Results) -> str:
    def row(name: str, shares: list[float]) -> list[str]:
        high, low = sum(share >= 0.75 for share in shares), sum(share < 0.4 for share in shares)
        return [
            name,
            str(len(shares)),
            f"{median(shares):.0%}",
            f"{high / len(shares):.0%}",
            str(low),
            f"{min(shares):.0%}",
        ]

    cases = sorted(results.named("survey/"), key=results.share_of_limit)
    in_torch = [case for case in cases if TORCH in results.micros[case]]
    leads = [results.lead(case, TORCH) for case in in_torch]
    rows = [
        row("redop", [results.share_of_limit(case) for case in cases]),
        row("redop, on the cases that PyTorch has", [results.share_of_limit(case) for case in in_torch]),
        row(TORCH, [results.share_of_limit(case, TORCH) for case in in_torch]),
    ]
    listed = max(6, sum(results.share_of_limit(case) < 0.4 for case in cases))
    worst = ([describe(results, case), f"{results.share_of_limit(case):.0%}"] for case in cases[:listed])
    heads = ["share of the limit", "cases", "median", "at 75% or more", "under 40%", "worst"]
    return (
        f"{table(heads, rows)}\n\nThe seed is {results.calls[cases[0]]['seed']}. Beside PyTorch, "
        f"the geometric mean of the speed-up is {geometric_mean(leads):.1f}, "
        f"and the least is {min(leads):.2f}.\n\n{table(['the slowest cases', 'of the limit'], worst)}"
    )


def cliffs(results: Results) -> str:
    rows = (
        [case.removeprefix("cliff/").replace("<", "&lt;"), f"{results.share(case):.0%}"]
        for case in results.named("cliff/")
    )
    return table(["on 1 GiB", "of the ceiling"], rows)


def cpu_survey(results: Results) -> str:
    def lead(case: str) -> float:
        return results.lead(case, "NumPy")

    cases = sorted(
        (case for case in results.named("cpu survey/") if "NumPy" in results.micros[case]), key=lead
    )
    worst = ([describe(results, case), f"{lead(case):.2f}"] for case in cases[:3])
    return (
        f"Over the {len(cases)} cases that NumPy has, the geometric mean of the speed-up is "
        f"**{geometric_mean(map(lead, cases)):.2f}**.\n\n{table(['the slowest cases', 'speed-up'], worst)}"
    )
