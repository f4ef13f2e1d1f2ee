"""Compares `redop stats` with NumPy in float64, on the files given or on arrays of every type and layout."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

TYPES = ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16")


def expected(array: NDArray[Any]) -> dict[str, Any]:
    flat = array.ravel()
    (places,) = np.nonzero(~np.isnan(flat))
    kept = flat[places]
    counts = {"shape": list(array.shape), "nans": flat.size - kept.size}
    if kept.size == 0:
        return counts | dict.fromkeys(("min", "max", "argmax", "mean", "std"))
    wide = kept.astype(np.result_type(kept, np.float64))
    exact = {"min": kept.min().item(), "max": kept.max().item(), "argmax": int(places[kept.argmax()])}
    return counts | exact | {"mean": wide.mean(), "std": wide.std()}


def check(redop: str, path: Path) -> int:
    arrays = {path.stem: np.load(path)} if path.suffix == ".npy" else load_file(path)
    run = subprocess.run([redop, "stats", path, "--json"], capture_output=True, text=True, check=True)
    rows = json.loads(run.stdout)
    if [row["name"] for row in rows] != sorted(arrays):
        raise SystemExit(f"{path}: the tensors' names differ")
    for row in rows:
        wanted = expected(arrays[row["name"]])
        for key, value in wanted.items():
            found = complex(*row[key]) if key != "shape" and isinstance(row[key], list) else row[key]
            is_rounded = key in ("mean", "std") and value is not None
            if not (
                abs(found - value) <= 1e-12 * (abs(value) + wanted["std"]) if is_rounded else found == value
            ):
                raise SystemExit(f"{path}, {row['name']}: {key} is {found}, but NumPy gives {value}")
    return len(rows)


def samples(folder: Path) -> Iterator[Path]:
    random = np.random.default_rng(0)
    shapes = [(), (0, 3), (1000,), (30, 1, 7, 41), (2,) * 12]
    arrays = {"long": random.normal(1e6, 1, (3000, 3001)).astype("f4").T}
    for number, name in enumerate(TYPES):
        for turn, shape in enumerate(shapes):
            values = random.integers(0, 30, (2, *shape)).astype(float)
            array = np.array(values[0] + 1j * values[1] if name[0] == "c" else values[0])
            if name[0] in "fc":
                array[random.random(shape) < 0.1] = np.nan
            arrays[f"{number}-{turn}"] = array.astype("<>"[turn % 2] + name, order="F" if turn > 2 else "C")
    for name, array in arrays.items():
        np.save(folder / name, array)
        yield folder / f"{name}.npy"
    save_file(
        {name: array for name, array in arrays.items() if name.endswith("-2") and array.dtype.kind != "c"},
        folder / "all.safetensors",
    )
    yield folder / "all.safetensors"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("redop", help="the program")
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        count = sum(check(options.redop, path) for path in options.files or samples(Path(folder)))
    print(f"redop stats agrees with NumPy on {count} tensors")


if __name__ == "__main__":
    main()
