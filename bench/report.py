"""Turns the benchmark's lines of JSON into the tables and the heat map of `docs/performance.md`."""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

GIB = 1 << 30


class Results:
    """Each contender's best speed in each case, in GB/s of the bytes that it reads and writes."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.speeds: dict[str, dict[str, float]] = defaultdict(dict)
        self.micros: dict[str, dict[str, float]] = defaultdict(dict)
        self.versions: dict[str, str] = {}
        for line in (json.loads(line) for file in files for line in file.read_text().splitlines()):
            if "case" not in line:
                self.versions |= line
                continue
            case, who = line["case"], line["who"]
            if line["micros"] < self.micros[case].get(who, float("inf")):
                self.micros[case][who] = line["micros"]
                self.speeds[case][who] = line["bytes"] / line["micros"] / 1e3
        self.ceiling = max(*self.speeds["ceiling"].values(), self.speeds[f"size/{GIB}"]["CUB"])

    def named(self, prefix: str) -> list[str]:
        return [case for case in self.speeds if case.startswith(prefix)]

    def share(self, case: str, who: str = "redop") -> float:
        return self.speeds[case][who] / self.ceiling

    def best_peer(self, case: str) -> str:
        return max((who for who in self.speeds[case] if who != "redop"), key=self.speeds[case].__getitem__)

    def lead(self, case: str, peer: str) -> float:
        return self.speeds[case]["redop"] / self.speeds[case][peer]


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def setup(results: Results) -> str:
    versions = ", ".join(f"{name} {value}" for name, value in results.versions.items() if name != "gpu")
    return f"{results.versions['gpu']}; {versions}. The ceiling is {results.ceiling:,.0f} GB/s."


def sizes(results: Results) -> str:
    def row(case: str) -> list[str]:
        power = int(case.removeprefix("size/")).bit_length() - 1
        size = f"{1 << power % 10} {' KMG'[power // 10]}iB"
        times = (f"{results.micros[case][who]:.2f}" for who in ("redop", "CUB"))
        return [size, *times, f"{results.lead(case, 'CUB'):.2f}"]

    cases = results.named("size/")
    mean = geometric_mean(results.lead(case, "CUB") for case in cases)
    rows = [*map(row, cases), ["geometric mean", "", "", f"**{mean:.2f}**"]]
    return table(["input", "redop, µs", "CUB, µs", "speed-up"], rows)


def operators(results: Results) -> str:
    types = ("f32", "bf16", "f64", "i8", "fp8")
    names = dict.fromkeys(case.split("/")[1] for case in results.named("array/"))

    def cell(case: str) -> str:
        peers = [who for who in results.speeds.get(case, ()) if who != "redop"]
        beside = "".join(f" ({who}: {results.share(case, who):.0%})" for who in peers)
        return f"{results.share(case):.0%}{beside}" if case in results.speeds else ""

    rows = ([f"`{name}`", *(cell(f"array/{name}/{dtype}") for dtype in types)] for name in names)
    return table(["operator", *types], rows)


def axis_cells(results: Results) -> tuple[list[str], list[str]]:
    """The operators with their types, and the shapes."""
    parts = [case.rsplit("/", 1) for case in results.named("axes/")]
    kinds = sorted(dict.fromkeys(kind for kind, _ in parts), key=lambda kind: "bf16" in kind)
    return kinds, list(dict.fromkeys(shape for _, shape in parts))


def label(text: str) -> str:
    return text.removeprefix("axes/").replace("/", " ").replace(str(1 << 24), "2^24")


def axes(results: Results) -> str:
    def cell(case: str) -> str:
        return f"{results.share(case):.0%}, {results.lead(case, results.best_peer(case)):.2f}"

    kinds, shapes = axis_cells(results)
    rows = ([label(shape), *(cell(f"{kind}/{shape}") for kind in kinds)] for shape in shapes)
    return table(["shape", *map(label, kinds)], rows)


def peers(results: Results) -> str:
    def row(name: str, leads: list[float]) -> list[str]:
        return [name, str(len(leads)), f"{geometric_mean(leads):.2f}", f"{min(leads):.2f}"]

    cases = results.named("axes/")
    names = dict.fromkeys(who for case in cases for who in results.speeds[case] if who != "redop")
    rows = [row(who, [results.lead(c, who) for c in cases if who in results.speeds[c]]) for who in names]
    rows.append(row("the best of each cell", [results.lead(c, results.best_peer(c)) for c in cases]))
    pairs = [(case, case.replace("pairwise/", "axes/")) for case in results.named("pairwise/")]
    ordered = [results.share(case) / results.share(free) for case, free in pairs]
    rows.append(row("`Sum` under `Order::Pairwise`, beside `Order::Fastest`", ordered))
    return table(["beside", "cells", "geometric mean", "worst cell"], rows)


def others(results: Results) -> str:
    def row(case: str) -> list[str]:
        peer = results.best_peer(case)
        ours, theirs = (results.micros[case][who] for who in ("redop", peer))
        share = f"{results.share(case):.0%}"
        return [label(case), f"{ours:,.1f}", share, f"{peer}, {theirs:,.1f}", f"{theirs / ours:.2f}"]

    cases = [*results.named("segments/"), *results.named("logits/"), "softmax"]
    return table(["case", "redop, µs", "of the ceiling", "peer, µs", "speed-up"], map(row, cases))


def cpu(results: Results) -> str:
    cases = results.named("cpu/")
    names = list(results.speeds[cases[0]])
    rows = ([f"`{case[4:]}`", *(f"{results.speeds[case][who]:.1f}" for who in names)] for case in cases)
    return table(["GB/s", *names], rows)


def draw_heat_map(results: Results, file: Path) -> None:
    import matplotlib.pyplot as plt

    kinds, shapes = axis_cells(results)
    contenders = {
        "redop": lambda _: "redop",
        "the best peer of each cell": results.best_peer,
        "PyTorch eager": lambda _: "PyTorch eager",
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "redop", "font.size": 9})
    figure, panels = plt.subplots(1, len(contenders), figsize=(11, 5), sharey=True, layout="constrained")
    for panel, (title, who) in zip(panels, contenders.items(), strict=True):
        cases = [[f"{kind}/{shape}" for kind in kinds] for shape in shapes]
        shares = [[100 * results.share(case, who(case)) for case in row] for row in cases]
        panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, edgecolors="white")
        for y, row in enumerate(shares):
            for x, share in enumerate(row):
                colour = "white" if share > 55 else "black"
                panel.text(x + 0.5, y + 0.5, f"{share:.0f}", ha="center", va="center", color=colour)
        panel.set_xticks([x + 0.5 for x in range(len(kinds))], map(label, kinds), rotation=45, ha="right")
        panel.set_yticks([y + 0.5 for y in range(len(shapes))], map(label, shapes))
        panel.set(title=title, ylim=(len(shapes), 0), frame_on=False)
    figure.suptitle(f"Per cent of the read ceiling, 1 GiB of input, {results.versions['gpu']}")
    figure.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="the output of `run bench` and `run peers`")
    results = Results(parser.parse_args().files)
    page = Path(__file__).parent.parent / "docs/performance.md"
    text = page.read_text()
    for part in (setup, sizes, operators, axes, peers, others, cpu):
        start, end = f"<!-- {part.__name__} -->", "<!-- end -->"
        text = re.sub(f"{start}.*?{end}", f"{start}\n{part(results)}\n{end}", text, flags=re.DOTALL)
    page.write_text(text)
    draw_heat_map(results, page.with_name("axes.svg"))


if __name__ == "__main__":
    main()
