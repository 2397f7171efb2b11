"""A partitioned program as one for a single device, by the spec.

A value that differs between devices becomes a stack of its different versions along a new first axis.
Ops then work on whole stacks, and collectives move rows, so the program does not grow with the mesh.
"""

from xladiff.sharding.unsharding.programs import Unsharding, checked_unsharding, on_stacks, unsharded

__all__ = ["Unsharding", "checked_unsharding", "on_stacks", "unsharded"]
