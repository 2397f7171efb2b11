"""Programs as users write them, which know nothing of xladiff. Benchmarks capture them."""
