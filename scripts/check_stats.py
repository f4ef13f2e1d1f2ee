"""Compares `redop stats` with NumPy in float64, on the files given or on arrays of every type and layout."""

import argparse
import json
import subprocess
import tempfile
import warnings
import zipfile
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


def check_distribution(where: str, row: dict[str, Any], array: NDArray[Any]) -> None:
    kept = array[~np.isnan(array)]
    if kept.size == 0 or array.dtype.kind == "c":
        if row["quantiles"] is not None or row["histogram"] is not None:
            raise SystemExit(f"{where}: it has a distribution, but no real numbers")
        return
    wide = kept.astype(np.float64)
    quantiles = np.quantile(wide, [float(fraction) for fraction in row["quantiles"]])
    if not np.allclose(list(row["quantiles"].values()), quantiles, rtol=1e-14, atol=0):
        raise SystemExit(f"{where}: the quantiles are {row['quantiles']}, but NumPy gives {quantiles}")
    counts, edges = np.histogram(wide, 16)
    if row["histogram"] != {"edges": edges.tolist(), "counts": counts.tolist()}:
        raise SystemExit(f"{where}: the histogram is {row['histogram']}, but NumPy gives {edges}, {counts}")


def load(path: Path) -> dict[str, NDArray[Any]]:
    if path.suffix == ".npy":
        return {path.stem: np.load(path)}
    return dict(np.load(path) if path.suffix == ".npz" else load_file(path))


def check(redop: str, path: Path) -> int:
    arrays = load(path)
    command = [redop, "stats", str(path), "--json", "--distribution"]
    rows = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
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
        check_distribution(f"{path}, {row['name']}", row, arrays[row["name"]])
    return len(rows)


def respelled(folder: Path) -> Iterator[Path]:
    """Headers that NumPy loads but does not write."""
    codes = [order + code for code in "?bBhHiIlLqQpPefdFD" for order in ("", ">")]
    names = [name for name, kind in np.sctypeDict.items() if np.dtype(kind).str[1:] in (*TYPES, "b1")]
    with zipfile.ZipFile(folder / "respelled.npz", "w") as archive:
        for number, spelling in enumerate([*codes, *names, "=f4", "|i2", "u8"]):
            header = f"{{u'shape': (2L, 3L),\n 'fortran_order': False, \"descr\": '{spelling}'}}".encode()
            data = np.arange(6).astype(spelling).tobytes()
            archive.writestr(
                f"{number}.npy", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data
            )
    yield folder / "respelled.npz"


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
    small = {name: array for name, array in arrays.items() if name != "long"}
    for save in (np.savez, np.savez_compressed):
        save(folder / save.__name__, **small)
        yield folder / f"{save.__name__}.npz"
    # More numbers than redop holds at once, and an array that deflate shrinks as far as it can.
    np.save(folder / "large", random.standard_normal(2**25 + 77, np.float32).astype("f2"))
    yield folder / "large.npy"
    np.savez_compressed(folder / "zeros", np.zeros(2**22))
    yield folder / "zeros.npz"
    yield from respelled(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("redop", help="the program")
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*created on Python 2")
    with tempfile.TemporaryDirectory() as folder:
        count = sum(check(options.redop, path) for path in options.files or samples(Path(folder)))
    print(f"redop stats agrees with NumPy on {count} tensors")


if __name__ == "__main__":
    main()
