"""Run radarmotion from a clone, with nothing installed but Python.

    python run.py demo    any radarmotion command, with its arguments
    python run.py test    ruff, mypy, the import rules, the manual, and pytest with any arguments

The first run installs the versions in constraints.txt into .venv, beside this file. The first
run that trains adds PyTorch.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def call(program: str, *args: str, **options: object) -> None:
    if status := subprocess.call([str(PROGRAMS / program), *args], **options):
        sys.exit(status)


def install(project: str) -> None:
    recipe = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    stamp = VENV / f"installed-{hashlib.sha256(project.encode() + recipe).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    wanted = ["-c", "constraints.txt", "-e", project]
    call("python", "-m", "pip", "install", "--quiet", *wanted, cwd=ROOT, stdout=sys.stderr)
    stamp.touch()


def project_for(args: list[str]) -> str:
    """What to install for a command. PyTorch is large, so only commands that train bring it."""
    words = f" {' '.join(args).replace('=', ' ')} "
    if " --help " in words or " -h " in words:
        return "."
    if args[:1] == ["train"] or (args[:1] == ["evaluate"] and " --steps 0 " not in words):
        return ".[train]"
    if " --mqtt " in words:
        return ".[mqtt]"
    return ".[export]" if args[:1] == ["export"] else "."


def main(args: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"radarmotion needs Python 3.11 or newer, but this is {sys.version.split()[0]}.")
    if args[:1] == ["test"]:
        install(".[test]")
        call("ruff", "check", ".", cwd=ROOT)
        call("ruff", "format", "--check", ".", cwd=ROOT)
        call("mypy", cwd=ROOT)
        call("lint-imports", cwd=ROOT)
        call("python", "scripts/manual.py", cwd=ROOT)
        call("pytest", "--numprocesses=2", "--dist=loadfile", *args[1:], cwd=ROOT)
    else:
        install(project_for(args))
        # Signals must reach the command itself, so that it can stop a radar cleanly.
        if os.name != "nt":
            os.execv(PROGRAMS / "radarmotion", ["radarmotion", *args])
        signal.signal(signal.SIGINT, lambda *_: None)
        call("radarmotion", *args)


if __name__ == "__main__":
    main(sys.argv[1:])
