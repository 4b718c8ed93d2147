"""Runs a Python module as a program that can reach nothing but loopback.

python -m tests.scale.guarded [--without MODULE,...] MODULE ARGUMENTS...
"""

import runpy
import sys
from importlib.machinery import PathFinder

import tests.conftest  # noqa: F401 (installs the guard)

if __name__ == "__main__":
    del sys.argv[0]
    if sys.argv[0] == "--without":
        missing = sys.argv[1].split(",")
        del sys.argv[:2]

        class AsIfNotInstalled(PathFinder):
            @classmethod
            def find_spec(cls, name, path=None, target=None):
                return None if name in missing else super().find_spec(name, path, target)

        sys.meta_path[sys.meta_path.index(PathFinder)] = AsIfNotInstalled
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
