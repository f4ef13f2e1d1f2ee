"""Fails if the tests never launched some kind of kernel on the stand-in.

usage: check_reached.py LOG

LOG is the file that REDOP_STAND_IN_LOG named. What should be in it is read from the product's enums, so a new
strategy or algorithm fails here until a test reaches it.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CRATES = Path(__file__).parent.parent / "crates"

# The planner gives these only some groupings.
ONLY_GROUPINGS = {
    "BlockSegments": ["Any"],
    "LineTiles": ["Pairwise"],
    "Map": ["Any"],
    "MapDown": ["Any"],
    "MapTransposed": ["Any"],
    "LabelElements": ["Any"],
    "ReduceInTables": ["Any", "InOrder"],
    "Partition": ["Any"],
    "SelectInShortRows": ["Any"],
    "SelectInLongRows": ["Any"],
}

# They swap operands, so they refuse the probe that only the pairwise tree satisfies.
NEVER_PAIRWISE = {"Ring", "Multicast"}

# What is looked for, and patterns for a kernel's name and for its source.
Wanted = tuple[str, str, str]


def variants(crate: str, enum: str) -> list[tuple[str, str]]:
    """The names of an enum's variants, each with the type that it holds or an empty string."""
    for path in (CRATES / crate / "src").rglob("*.rs"):
        body = re.search(rf"enum {enum} \{{\n(.*?)\n\}}", path.read_text(), re.DOTALL)
        if body and (found := re.findall(r"^    (\w+)(?:\((\w+)\))?", body[1], re.MULTILINE)):
            return found
    sys.exit(f"crates/{crate} has no enum {enum}")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def of_runtime() -> Iterator[Wanted]:
    for strategy, _ in variants("runtime", "Strategy"):
        for grouping, _ in variants("runtime", "Grouping"):
            if grouping in ONLY_GROUPINGS.get(strategy, [grouping]):
                yield f"{strategy}, {grouping}", f"(^|_){snake_case(strategy)}_", f"= Grouping::{grouping};"
    for loads, _ in variants("runtime", "Loads"):
        yield f"{loads} loads", "^reduce_", f"= Loads::{loads};"
    for spacing, _ in variants("runtime", "Spacing"):
        yield f"{spacing} tiles", "^reduce_", f"= Spacing::{spacing};"
    yield "tiles that wrap", "^reduce_long_tiles", "wraps = true"
    for choice in ["in_clusters = true", "crosses_runs = true", "Index = u32", "Index = u64"]:
        yield f"a map with {choice}", "^reduce_then_map_", choice
    for choice in ["has_windows", "fills_down", "drains_down", "in_scratch", "copies_words", "takes_carries"]:
        yield f"a scan that {choice}", "^scan_", f"{choice} = true"
    for sharing, _ in variants("runtime", "Sharing"):
        yield f"{sharing} tables", "^reduce_in_tables", f"= Sharing::{sharing};"
    for choice in ["gathers = false", "reads_positions = true", "reads_positions = false"]:
        yield f"segments along an axis with {choice}", "^reduce_segments_along", choice
    for choice in ["Word = u32", "Word = u64", "Word = u128", "is_top_k = true, sorts = false"]:
        yield f"a selection with {choice}", "^select_in_long_rows", choice
    for name in ["few", "short", "long", "large"]:
        yield f"separate arrays as {name} segments", f"^reduce_{name}_segments", "has_separate_segments"
    yield "an output with jumps", "^reduce_", r"Copy, \d>"
    yield "a second kernel that merges", "^reduce_", "Merging<"


def of_collectives() -> Iterator[Wanted]:
    for algorithm, held in variants("collectives", "Algorithm"):
        for protocol in [f"{name}_" for name, _ in variants("collectives", held)] if held else [""]:
            name = f"_{snake_case(algorithm)}_{protocol}"
            yield f"{name.strip('_')}, fastest", f"{name}(?!TreeHash|Keep)", ""
            if algorithm not in NEVER_PAIRWISE:
                yield f"{name.strip('_')}, pairwise", f"{name}TreeHash", ""


def main(log: str) -> None:
    lines = [line.split(" ", 1) for line in set(Path(log).read_text().splitlines())]
    kernels = [(name, Path(source).read_text()) for name, source in lines]
    wanted = [*of_runtime(), *of_collectives()]
    missing = [
        what
        for what, in_name, in_source in wanted
        if not any(re.search(in_name, name) and re.search(in_source, source) for name, source in kernels)
    ]
    if missing:
        sys.exit("no test launched:\n  " + "\n  ".join(missing))
    print(f"{len(kernels)} kernels ran on the stand-in, of all {len(wanted)} kinds")


if __name__ == "__main__":
    main(*sys.argv[1:])
