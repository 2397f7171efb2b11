"""A backend that adds its two inputs, and fails as `+fault=NAME` says."""

import itertools
import os
import signal
import sys
import time

import numpy as np

import xladiff
from xladiff.base import report_progress


class Faulty:
    arithmetic = "cpu"
    is_lost = False

    def compile(self, module, options):
        fault, runs = options.get("fault"), itertools.count()
        if fault == "reject":
            raise ValueError("no such op")
        if fault == "unsupported":
            raise xladiff.Unsupported("it has no adder")

        def run(inputs):
            total = inputs[0] + inputs[1]
            if fault in ("SIGSEGV", "SIGABRT", "SIGKILL"):
                print("my last words", file=sys.stderr, flush=True)
                os.kill(os.getpid(), getattr(signal, fault))
            if fault == "device-fault" or self.is_lost:
                self.is_lost = True
                raise RuntimeError("an illegal memory access was encountered")
            if fault == "corrupts-heap":  # which shows when MLIR next reads a module
                reader = sys.modules["xladiff.runtime.workers.services"].ReaderService
                reader.load = lambda *_: os.abort()
            if fault == "exit":
                os._exit(0)
            if fault == "hang":
                report_progress("step 1 of 2")
                time.sleep(1000)
            if fault == "hog":
                held = np.ones(1 << 30, np.uint8)
                time.sleep(held[0])
            if fault == "chatter":
                print("not JSON", flush=True)
            answers = {
                "wrong": [total + 1],
                "flaky": [total + next(runs)],
                "nothing": [],
                "twice": [total, total],
                "wide": [total.astype(np.int64)],
                "flat": [total[:1]],
            }
            return answers.get(fault, [total])

        return run
