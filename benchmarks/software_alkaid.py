"""Times alkaid's software model of one network. software_model.py runs this in alkaid's own environment.

Usage: python software_alkaid.py NETWORK.json CODES.npy RESULTS.npy     prints the seconds of the best of three runs
"""

import json
import sys
import time
import timeit
from functools import reduce
from pathlib import Path

import numpy as np
from alkaid.trace import FVArray, trace
from area_alkaid import apply

if __name__ == "__main__":
    network, codes = json.loads(Path(sys.argv[1]).read_bytes()), np.load(sys.argv[2]).astype(float)
    low, high = np.array(network["low"], float), np.array(network["high"], float)
    x = FVArray.from_lhs(low, high, np.ones_like(low))
    logic = trace(x, reduce(apply, network["layers"], x), keep_dead_inputs=True)
    np.save(sys.argv[3], logic.predict(codes, n_threads=1))
    print(min(timeit.repeat(lambda: logic.predict(codes, n_threads=1), timer=time.process_time, number=1, repeat=3)))
