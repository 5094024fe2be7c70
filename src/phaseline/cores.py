"""How many processors this process may use. A batch job has fewer than its machine."""

import os
import sys


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
