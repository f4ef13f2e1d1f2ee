"""Draws the reductions along axes."""

from pathlib import Path

import matplotlib.pyplot as plt
from results import Results, axis_cells, label


def draw_heat_map(results: Results, file: Path) -> None:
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
