"""The ops that combine, order or look up elements: reductions, sorts, gather and scatter."""
