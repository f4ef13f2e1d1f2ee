"""Times `numpy.cumsum` on the cases of `redop-bench-scans --cpu`, whose lines of JSON it reads."""

import json
import sys
from functools import partial

import numpy as np
from survey_peers import time_on_host


def main() -> None:
    random = np.random.default_rng(0)
    for line in map(json.loads, sys.stdin):
        x = random.standard_normal(line["call"]["shape"], dtype=np.float32)
        micros = time_on_host(partial(np.cumsum, x, line["call"]["axes"][0], out=np.ones_like(x)))
        print(json.dumps({"case": line["case"], "who": "NumPy", "micros": micros, "bytes": line["bytes"]}))


if __name__ == "__main__":
    main()
