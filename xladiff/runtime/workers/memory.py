"""How much memory a worker holds, as Linux reports it. Elsewhere every figure is zero."""

import re
from pathlib import Path


def resident_bytes(pid: int) -> int:
    return _status_field(pid, "VmRSS")


def peak_bytes(pid: int) -> int:
    """Returns the process's own peak, or what it holds now together with its children, if that is more."""
    children = map(int, _read(f"/proc/{pid}/task/{pid}/children").split())
    return max(_status_field(pid, "VmHWM"), sum(map(resident_bytes, [pid, *children])))


def available_bytes() -> int:
    """Returns the machine's free memory, capped by the container's limit."""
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
