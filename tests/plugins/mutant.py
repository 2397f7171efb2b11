"""The reference as a backend, with the fault that `+fault=NAME` says."""

import time

import numpy as np

import xladiff
from xladiff.base import Unavailable
from xladiff.ir import instantiated, rewritten_graph
from xladiff.mlir import as_graph, load
from xladiff.model import Source
from xladiff.oracle import evaluate


def spoiled(array):
    """Its last ordinary element is off by a bit for an integer, and by its own size for a float."""
    flat = array.copy().reshape(-1)
    if flat.dtype.kind in "biu":
        flat[-1:] ^= True
    else:
        places = np.flatnonzero((np.abs(flat) > 0.01) & (np.abs(flat) < 1e6))
        flat[places[-1:] if len(places) else slice(-1, None)] += 2 * np.abs(flat[places[-1:]]).sum() + 1
    return flat.reshape(array.shape)


def flushed(array):
    return np.where(np.abs(array) < np.finfo(array.dtype).smallest_normal, 0 * array, array)


def changed(fault, op, operands, result):
    if fault == "saturates" and op.kind == "add":
        return np.clip(operands[0].astype(int) + operands[1], -128, 127).astype(np.int8)
    if fault == "flushes":
        return flushed(result)
    if fault == "spoils-subnormals":
        return np.where(flushed(operands[0]) != operands[0], 7 + 0 * result, result)
    if fault == "ties-away":
        return ((operands[0].astype(float) + operands[1]) * (1 + 2.0**-50)).astype(result.dtype)
    if fault == "below-one":
        return np.where(result == 1, np.nextafter(result, 0), result)
    if fault == "loses-zero-sign":
        return result + np.zeros_like(result)
    if fault == "one-step":
        return np.where(np.abs(result - 2) < 1, np.nextafter(result, 9), result)
    if fault == "one-input":
        return np.where(operands[0] == 1.2343750, result * 2, result)
    if fault == "bump":  # 200 ULP at its narrow peak, and a few at its foot
        steps = 200 * np.exp(-np.abs(operands[0] - 0.7) * 2000)
        return np.where(np.abs(operands[0] - 0.7) < 0.1, result + np.spacing(result) * steps, result)
    return result


def short_cut(op):
    """A loop that never runs, or a branch that always takes its first arm."""
    if op.kind == "while":
        return [], op.operands
    return instantiated(op.regions[0], []) if op.kind in ("if", "case") else None


class Mutant:
    arithmetic = "cpu"

    def compile(self, module, options):
        if options.get("fault") == "absent":
            raise Unavailable("it compiles nothing")
        fault, graph = options.get("fault"), as_graph(load(Source.of_text(module), "cpu"))
        if fault == "hang":
            time.sleep(1000)
        if fault == "no-i16" and "xi16>" in module:
            raise ValueError("no <b>i16</b> | here")
        if fault == "no-empty" and "<0x" in module:
            raise xladiff.Unsupported("no empty tensors")
        if fault == "in-company" and "xi8>" in module and "xi32>" in module:
            return lambda inputs: list(map(spoiled, evaluate(graph, inputs).outputs))
        if fault == "every-op":
            return lambda inputs: list(map(spoiled, evaluate(graph, inputs).outputs))

        if fault in ("first-branch", "no-trip"):
            graph = rewritten_graph(graph, short_cut)

        def intercept(op, operands, compute):
            results = compute(list(map(flushed, operands)) if fault == "reads-zero" else operands)
            if fault == "one-result" and ",".join(map(str, results[0].flat)) == options["result"]:
                return list(map(spoiled, results))
            is_leaf = op.kind not in ("constant", "func.call")
            return [changed(fault, op, operands, each) for each in results] if is_leaf else results

        return lambda inputs: evaluate(graph, inputs, intercept=intercept).outputs
