"""Turns the lines of JSON from redop-candle's benchmark into the table of `docs/candle.md`."""

import argparse
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from markdown import table


def row(case: str, micros: dict[str, float]) -> list[str]:
    _, call, dtype, shape = case.split("/")
    peers = sorted((who for who in micros if who != "redop"), key=micros.__getitem__)
    times = "; ".join(f"{micros[peer]:,.1f} ({peer})" for peer in peers)
    lead = micros[peers[0]] / micros["redop"]
    return [call, f"{shape} {dtype}", f"{micros['redop']:,.1f}", times, f"{lead:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the benchmark's output")
    lines = parser.parse_args().file.read_text().splitlines()
    cases: dict[str, dict[str, float]] = defaultdict(dict)
    for line in (json.loads(line) for line in lines if line.startswith("{")):
        if "failed" in line:
            print(f"left out: {line['failed']}", file=sys.stderr)
        elif line.get("case", "").startswith("candle/"):
            cases[line["case"]][line["who"]] = line["micros"]
    if not cases:
        sys.exit("the file has none of redop-candle's figures")

    heads = ["call", "input", "redop, µs", "candle, µs", "speed-up over candle's best"]
    figures = table(heads, (row(case, micros) for case, micros in cases.items()))
    page = Path(__file__).parents[2] / "docs/candle.md"
    start, end = "<!-- candle -->", "<!-- end -->"
    page.write_text(
        re.sub(f"{start}.*?{end}", f"{start}\n{figures}\n{end}", page.read_text(), flags=re.DOTALL)
    )


if __name__ == "__main__":
    main()
