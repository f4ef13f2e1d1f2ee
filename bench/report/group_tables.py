"""The parts of `docs/performance.md` that are about groups and selections."""

from statistics import median

from markdown import table
from results import Results
from survey_tables import TORCH


def groups_by_key(results: Results) -> str:
    def row(case: str) -> list[str]:
        kind, shape, _, _ = case.split("/")
        variants = ["Uniform/Sum", "Zipf/Sum", "Single/Sum", "Uniform/pairwise", "Uniform/Drawdown"]
        shares = [f"{results.share(f'{kind}/{shape}/{variant}'):.0%}" for variant in variants]
        peers = results.micros[f"by key/{shape}/Uniform/Sum"]
        own, pairwise = (results.micros[case.replace("Sum", name)]["redop"] for name in ("Sum", "pairwise"))
        sort = f"{peers['CUB'] / own:.2f}, {peers['CUB'] / pairwise:.2f}" if "CUB" in peers else ""
        in_torch = (f"{peers[who] / own:,.1f}" for who in (TORCH, "PyTorch deterministic") if who in peers)
        return [f"{kind}, {shape}", *shares, sort, ", ".join(in_torch)]

    heads = ["", "uniform", "Zipf", "one key", "pairwise", "`Drawdown`"]
    peers = ["beside CUB's sort: fastest, pairwise", "beside `index_add`: default, deterministic"]
    cases = [
        case for case in results.named("by key/") + results.named("by offsets/") if "Uniform/Sum" in case
    ]
    return table([*heads, *peers], map(row, cases))


def other_groups(results: Results) -> str:
    def row(case: str) -> list[str]:
        times = results.micros[case]
        leads = ", ".join(f"{results.lead(case, who):.2f} ({who})" for who in times if who != "redop")
        return [case.split("/")[1], f"{times['redop']:,.0f}", f"{results.share(case):.0%}", leads]

    return table(["case", "µs", "of the ceiling", "speed-up"], map(row, results.named("other groups/")))


def group_survey(results: Results) -> str:
    def describe(case: str) -> str:
        call = results.calls[case]["call"]
        shape = f"{call['groups']:,} groups, rows of {call['width']}"
        return f"{case.split('/')[3]}, {call['order']}: {shape}, {call['spread']}"

    cases = sorted(results.named("group survey/"), key=results.share)
    worst = ([describe(case), f"{results.share(case):.0%}"] for case in cases[:4])
    return (
        f"With the seed {cases[0].split('/')[1]}, the median of the {len(cases)} calls is "
        f"**{median(map(results.share, cases)):.0%}** of the ceiling.\n\n"
        f"{table(['the slowest calls', 'of the ceiling'], worst)}"
    )
