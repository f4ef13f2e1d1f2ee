"""Reads the benchmarks' lines of JSON."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

GIB = 1 << 30


class Results:
    """Each contender's best speed in each case, in GB/s of the bytes that it reads and writes."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.speeds: dict[str, dict[str, float]] = defaultdict(dict)
        self.micros: dict[str, dict[str, float]] = defaultdict(dict)
        self.versions: dict[str, str] = {}
        self.load: dict[str, Any] = {}
        for line in (json.loads(line) for file in files for line in file.read_text().splitlines()):
            if "failed" in line:
                print(f"left out: {line['failed']}", file=sys.stderr)
                continue
            if "case" not in line:
                self.load = line.pop("load", self.load)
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


def axis_cells(results: Results) -> tuple[list[str], list[str]]:
    """The operators with their types, and the shapes."""
    parts = [case.rsplit("/", 1) for case in results.named("axes/")]
    kinds = sorted(dict.fromkeys(kind for kind, _ in parts), key=lambda kind: "bf16" in kind)
    return kinds, list(dict.fromkeys(shape for _, shape in parts))


def label(text: str) -> str:
    return text.removeprefix("axes/").replace("/", " ").replace(str(1 << 24), "2^24")
