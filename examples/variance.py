"""Asks where a formula loses its digits."""

import numpy as np

import xladiff


def variance(x):
    return (x * x).mean() - x.mean() ** 2


print(xladiff.audit(variance, np.float32([1000.1, 1000.2, 1000.4])))
