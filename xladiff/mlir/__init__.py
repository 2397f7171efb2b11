"""Reading any form of module and rewriting it for a compiler. It needs jaxlib, so it runs in workers."""
