"""Reading any form of module and rewriting it for a compiler. It needs jaxlib, so it runs in workers."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.mlir.forms import as_graph, as_plain_module, as_text, at_highest_precision
    from xladiff.mlir.graphs import to_graph
    from xladiff.mlir.jaxlib import has_pjrt_plugins, ir, pjrt_platforms, stablehlo, use_generic_ops
    from xladiff.mlir.loading import load, to_program
    from xladiff.mlir.propagation import propagated
else:
    __getattr__ = on_first_use(__name__)
