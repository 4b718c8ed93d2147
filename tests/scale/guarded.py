"""Runs a Python module as a program that can reach nothing but loopback.

python -m tests.scale.guarded [--without MODULE,...] MODULE ARGUMENTS...
"""

import runpy
import sys

import tests.conftest  # noqa: F401 (installs the guard)

if __name__ == "__main__":
    del sys.argv[0]
    if sys.argv[0] == "--without":
        missing = sys.argv[1].split(",")
        del sys.argv[:2]

        def refuse(event, args):
            if event == "import" and args[0].partition(".")[0] in missing:
                raise SystemExit(f"{args[0]} was imported.")

        sys.addaudithook(refuse)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
