"""A minute of fuzzing with packs, against one without."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    rates = {}
    for name, options in {"packed": [], "unpacked": ["--pack", "1"]}.items():
        words = ("fuzz", "-b", backend, "--seconds", "60", *options, "-o", folder / name, "--json")
        campaign = python("-m", "xladiff", *words, statuses=(0, 1)).json
        programs, distinct = campaign["programs"], len(campaign["findings"])
        rates[name] = programs / campaign["seconds"]
        detail = f"{campaign['ops'] / programs:.0f} ops each, {campaign['invalid']} invalid"
        target = 30 if (name, backend) == ("packed", "cpu") else None
        yield Figure(f"{name}: programs a second, triage included", rates[name], detail, at_least=target)
        yield Figure(f"{name}: faults hit", distinct + campaign["duplicates"], f"{distinct} distinct")
    yield Figure("packed rate over unpacked", rates["packed"] / rates["unpacked"], at_least=1)
