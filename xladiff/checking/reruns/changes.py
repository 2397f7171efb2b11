"""What changed between two calls that give other bits: jax's lowering, or the compiler."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.base import Array, XladiffError, identical
from xladiff.checking.reruns.replay import Replayer
from xladiff.hook.calls import Call, Setup
from xladiff.model import Case, Changed, module_bytes

_SETUP_WORDS = {
    "jax": "jax",
    "jaxlib": "jaxlib",
    "platform": "platform",
    "device": "device",
    "system": "system",
    "xla_flags": "XLA_FLAGS",
    "options": "compile options",
}
_OP = re.compile(
    rb'^ *(?:%\S+ = )?"?(?:stablehlo|chlo)\.(?!constant|broadcast_in_dim|return)(\w+)', re.MULTILINE
)
_MOST_OPS = 6


@dataclass(frozen=True)
class Experiment:
    """What `what_changed` needs to run the earlier module again: both runs' outputs on equal inputs."""

    replayer: Replayer
    before: Sequence[Array]
    after: Sequence[Array]
    is_faithful: bool  # whether a replay of the later call gives what the command got


def setup_changes(earlier: Setup, later: Setup) -> list[str]:
    """Returns a line such as `jax: 0.10.2 -> 0.12.2` for each difference."""
    values = ((word, getattr(earlier, key), getattr(later, key)) for key, word in _SETUP_WORDS.items())
    lines = [f"{word}: {old or 'none'} -> {new or 'none'}" for word, old, new in values if old != new]
    before, now = (json.loads(setup.settings or "{}") for setup in (earlier, later))
    return lines + [
        f"{name}: {old} -> {now[name]}" for name, old in before.items() if now.get(name, old) != old
    ]


def what_changed(earlier: Call, later: Call, experiment: Experiment | None) -> tuple[Changed | None, str]:
    """Returns "lowering", "compiler", "both" or None for unknown, and a sentence of evidence."""
    is_same_compiler = earlier.setup.compiler == later.setup.compiler
    if not (earlier.program.module and later.program.module):
        return None, "its module was not seen"
    if earlier.program.module == later.program.module:
        if later.took_answers and is_same_compiler:
            return (
                None,
                "the module and the compiler are the same, but it takes values from a Python callback",
            )
        return "compiler", "jax made the very same module in both runs"
    if is_same_compiler:
        return "lowering", "jax made another module, for the same jaxlib, device and flags"
    if experiment is None:
        return None, "jax made another module, and XLA changed too; without both cases, nothing tells which"
    try:
        crossed = experiment.replayer.run_earlier()
    except XladiffError as error:
        return "lowering", f"jax made another module; the earlier one could not be tried: {error.message}"
    if identical(crossed, experiment.before):
        return "lowering", "the earlier module still gives the earlier bits, but jax now makes another one"
    if identical(crossed, experiment.after):
        return "compiler", "the earlier module now gives the new bits too"
    if not experiment.is_faithful or earlier.program.has_callbacks:
        return None, "jax made another module, and XLA changed too; replays do not tell which matters"
    return "both", "jax makes another module, and the earlier one now gives neither the old bits nor the new"


def changed_ops(earlier: Case, later: Case) -> list[str]:
    """Returns a line with the counts of ops that changed, or none if a module is not stored as text."""
    before, after = (Counter(_OP.findall(module_bytes(case.source))) for case in (earlier, later))
    names = sorted(name for name in before | after if before[name] != after[name])
    if not (before and after and names):
        return []
    names.sort(key=lambda name: bool(before[name] and after[name]))  # ops that are new or gone come first
    counts = [f"{name.decode()} {before[name]} -> {after[name]}" for name in names[:_MOST_OPS]]
    return ["ops: " + ", ".join(counts) + (", ..." if len(names) > _MOST_OPS else "")]
