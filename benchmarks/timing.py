"""What a whole process takes. Run as a script, it runs the command that follows and prints the figures as JSON."""

import json
import os
import resource
import subprocess
import sys
import time
from typing import Any


def timed(*command: Any, **settings: Any) -> dict[str, float]:
    """Wall seconds, CPU seconds and peak megabytes. A child inherits its parent's peak, hence a small go-between."""
    words = [sys.executable, "-S", __file__, *map(str, command)]
    return json.loads(subprocess.check_output(words, env=os.environ | {"OMP_NUM_THREADS": "1"}, **settings))


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    print(json.dumps({"wall": round(wall, 1), "seconds": round(seconds, 1), "megabytes": usage.ru_maxrss // 1024}))
    sys.exit(status)
