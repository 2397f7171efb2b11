"""How much memory a worker holds, as Linux reports it. Elsewhere every figure is zero."""

import re
from pathlib import Path


def resident_bytes(pid: int) -> int:
    return _status_field(pid, "VmRSS")


def peak_bytes(pid: int) -> int:
    """The most that it ever held, or what it holds now with the programs that it runs."""
    children = map(int, _read(f"/proc/{pid}/task/{pid}/children").split())
    return max(_status_field(pid, "VmHWM"), sum(map(resident_bytes, [pid, *children])))


def available_bytes() -> int:
    """What the machine, or the container's limit, has left."""
    found = re.search(r"MemAvailable:\s*([0-9]+) kB", _read("/proc/meminfo"))
    limit = _read("/sys/fs/cgroup/memory.max").strip()
    free = int(found[1]) << 10 if found else 0
    return min(free, int(limit)) if limit.isdecimal() else free


def _status_field(pid: int, name: str) -> int:
    found = re.search(rf"{name}:\s*([0-9]+) kB", _read(f"/proc/{pid}/status"))
    return int(found[1]) << 10 if found else 0


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""
