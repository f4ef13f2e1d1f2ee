"""Reads the benchmarks' lines of JSON."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

GIB = 1 << 30


class Results:
    """Each contender's best time in each case. Contenders are compared by time alone."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.micros: dict[str, dict[str, float]] = defaultdict(dict)
        # Every time, in the order of the runs.
        self.runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        # The fewest that any contender reads and writes.
        self.bytes: dict[str, int] = {}
        # redop's whole line, for a case of the survey.
        self.calls: dict[str, dict[str, Any]] = {}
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
            self.micros[case][who] = min(line["micros"], self.micros[case].get(who, math.inf))
            self.runs[case][who].append(line["micros"])
            self.bytes[case] = min(line["bytes"], self.bytes.get(case, line["bytes"]))
            if "call" in line:
                self.calls[case] = line

    @cached_property
    def ceiling(self) -> float:
        """In GB/s. A run on the CPU alone has none, and needs none."""
        of_bare_read = (self.speed("ceiling", who) for who in self.micros["ceiling"])
        return max(*of_bare_read, self.speed(f"size/{GIB}", "CUB"))

    def speed(self, case: str, who: str = "redop") -> float:
        """In GB/s."""
        return self.bytes[case] / self.micros[case][who] / 1e3

    def named(self, prefix: str) -> list[str]:
        return [case for case in self.micros if case.startswith(prefix)]

    def share(self, case: str, who: str = "redop") -> float:
        return self.speed(case, who) / self.ceiling

    def share_of_limit(self, case: str, who: str = "redop") -> float:
        """A limit is the longer of the times to move the case's memory, and to reduce a flat array."""
        limit = max(self.bytes[case] / self.ceiling / 1e3, float(self.calls[case]["flat_micros"]))
        return limit / self.micros[case][who]

    def copy_speed(self) -> float:
        return max(self.speed("copy", who) for who in self.micros["copy"])

    def share_of_copy(self, case: str) -> float:
        return self.speed(case) / self.copy_speed()

    def best_peer(self, case: str) -> str:
        return min((who for who in self.micros[case] if who != "redop"), key=self.micros[case].__getitem__)

    def lead(self, case: str, peer: str) -> float:
        return self.micros[case][peer] / self.micros[case]["redop"]


def axis_cells(results: Results) -> tuple[list[str], list[str]]:
    """The operators with their types, and the shapes."""
    parts = [case.rsplit("/", 1) for case in results.named("axes/")]
    kinds = sorted(dict.fromkeys(kind for kind, _ in parts), key=lambda kind: "bf16" in kind)
    return kinds, list(dict.fromkeys(shape for _, shape in parts))


def label(text: str) -> str:
    return text.removeprefix("axes/").replace("/", " ").replace(str(1 << 24), "2^24")


def size_of(case: str) -> str:
    power = int(case.rsplit("/", 1)[1]).bit_length() - 1
    return f"{1 << power % 10} {' KMG'[power // 10]}iB"
