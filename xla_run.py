#!/usr/bin/env python3
"""The gate: python -I xla_run.py BACKEND MODULE FN INPUT... -- EXPECTED...

It is `xladiff check`, and needs no installed xladiff.
"""

import os
import sys

if __name__ == "__main__":
    # python -I leaves the script's folder off the path.
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
    try:
        from xladiff.__main__ import main
    except ImportError as error:
        sys.stderr.write(f"error: xla_run.py needs the package xladiff beside it or installed: {error}\n")
        sys.exit(3)
    main(["check", *sys.argv[1:]])
