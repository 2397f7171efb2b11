"""What the oracle needs to judge a hand-written kernel, which may compute its reference in another way."""
