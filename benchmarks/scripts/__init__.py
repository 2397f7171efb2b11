"""Programs as users write them, which know nothing of xladiff. The benchmark `capture` runs them."""
