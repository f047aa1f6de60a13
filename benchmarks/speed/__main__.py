"""Run the project's timings: `python benchmarks/speed PART [ARGUMENTS]`.

commands [PATTERN [REPEATS]]
                     each command and its function, against a lower bound
alternatives         predict, build and evaluate, against alternative tools
web_app              a large result in the browser, and a search during a long job
grace_step FILE      a training step of GRACE, against unimol_tools
baseline_steps FILE…
                     a training step of the other networks, against their usual data layouts
"""

import runpy
import sys

PARTS = ("commands", "alternatives", "web_app", "grace_step", "baseline_steps")

if __name__ == "__main__":
    if sys.argv[1:2] == [] or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
