"""How much memory this process may use, and has used."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """Those of this process's control group, and of each above it: SLURM sets one on the job, and runs a step below."""
    groups = ["0::/"]
    with suppress(OSError):
        groups += (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in groups):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        for level in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                yield int((root / "sys/fs/cgroup" / mount / level / name).read_text())


def available_memory() -> float:
    import psutil

    return min([psutil.virtual_memory().available, *cgroup_limits()])  # in a container, psutil reports the host's


def peak_memory() -> float:
    """So far; or 0, except on Linux. `resource` would count the parent process's peak too."""
    with suppress(OSError):
        if found := re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes()):
            return 1024 * int(found[1])
    return 0
