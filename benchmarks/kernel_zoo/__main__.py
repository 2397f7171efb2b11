"""python -m benchmarks.kernel_zoo MODULE... [OPTION]...: prints one line of JSON for each run."""

import argparse
import dataclasses
import json
import os

from benchmarks.kernel_zoo.campaign import run_zoo, zoo_jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", help="each has a list KERNELS")
    parser.add_argument("--only", default="", help="a pattern for the kernel, the bug and the type")
    parser.add_argument("--seeds", type=int, default=1, help="for the healthy kernels")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    for result in run_zoo(zoo_jobs(arguments.modules, arguments.seeds, arguments.only), arguments.jobs):
        print(json.dumps(dataclasses.asdict(result)), flush=True)


if __name__ == "__main__":
    main()
