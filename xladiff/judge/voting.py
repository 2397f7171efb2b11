"""Which answer the evidence favours, when backends disagree."""

from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.compare.outputs import identical
from xladiff.judge.backend_outputs import BackendOutput
from xladiff.model.backend import IREE, XLA
from xladiff.values.types import Array

# Both generate code with LLVM, contract multiply-adds and flush subnormals.
_SHARING_FLOAT_HABITS = {XLA, IREE}


@dataclass(frozen=True)
class Group:
    """Backends that gave identical bits."""

    members: tuple[BackendOutput, ...]

    @property
    def outputs(self) -> tuple[Array, ...]:
        return self.members[0].outputs

    @property
    def families(self) -> set[str]:
        return {member.identity.family for member in self.members}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(member.backend) for member in self.members)

    def __str__(self) -> str:
        return " and ".join(self.names)


def group(answered: Sequence[BackendOutput]) -> list[Group]:
    """Those with the most independent witnesses first."""
    groups: list[list[BackendOutput]] = []
    for output in answered:
        alike = next((found for found in groups if identical(found[0].outputs, output.outputs)), None)
        if alike is None:
            groups.append([output])
        else:
            alike.append(output)
    return sorted((Group(tuple(members)) for members in groups), key=lambda found: -len(found.families))


def vote(
    groups: Sequence[Group], has_floats: bool, by_spec: Sequence[Array] | None
) -> tuple[Group | None, str]:
    """The group that wins, if one does, and why. `by_spec` can acquit a minority, but has no vote."""
    first, second = groups[:2]
    if len(first.families) == len(second.families):
        shared = [found for found in groups if len(found.members) > len(found.families)]
        aside = f" ({shared[0]} are one witness)" if shared and len(shared[0].families) == 1 else ""
        return None, f"there is no majority of independent backends{aside}"
    if has_floats and first.families <= _SHARING_FLOAT_HABITS:
        return None, f"{first} agree, but XLA and IREE share float habits, so they do not outvote {second}"
    for other in groups[1:]:
        if by_spec is not None and identical(other.outputs, by_spec):
            return None, f"{first} agree, but exact arithmetic sides with {other}"
    return first, f"{first} agree, and are independent"
