"""Generated programs, as a campaign gets them."""

from xladiff.fuzz import Fault, KnownFaults, Mode, Programs, Steering


def generate(seed, index, steering=None, mode=Mode.EXACT):
    return Programs(seed, steering or Steering()).make(mode, index)


def has_condition(testcase, word):
    """Whether a campaign would think that the program can hit a known fault with this condition."""
    fault = Fault("cpu", "miscompile", frozenset(), frozenset(), "", "", conditions=frozenset([word]))
    return bool(KnownFaults([fault]).possible_in(testcase, Mode.EXACT))
