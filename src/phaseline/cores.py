"""How many processors this process may use. A batch job or container has fewer than its machine."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def available_cores() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return math.ceil(min([len(os.sched_getaffinity(0)), *map(_quota, _cpu_cgroups())]))


def _cpu_cgroups() -> Iterator[Path]:
    """This process's cgroups and all above them. A container may see its own as the top one."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):  # version 2 names none
                group = Path(path.lstrip("/"))
                for each in (group, *group.parents):
                    yield _CGROUPS / ("cpu" if controllers else "") / each


def _quota(cgroup: Path) -> float:
    """In cores. Without a limit, version 2 says "max" and version 1 says -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            words = " ".join((cgroup / name).read_text() for name in names).split()
            quota, period = map(int, words)
            if quota > 0 and period > 0:
                return quota / period
    return math.inf
