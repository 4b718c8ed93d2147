"""Wrong usage, help, missing extras and completion."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from radarmotion.cli import build_app, commands
from radarmotion.core.errors import RadarMotionError, require_extra

PROGRAM = get_command(build_app())
COMMANDS = sorted(path.stem for path in Path(commands.__file__).parent.glob("[a-z]*.py"))


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("train data --out m --method protonett", "'protonet'"),
        ("train data --out m --preset smal", "'small'"),
        ("evaluate data --method default,dn5", "'dn4'"),
        ("evaluate data --protocol adpat", "'adapt'"),
        ("evaluate data --where person", "person=p1"),
        ("enroll data --out m --pattern label", "{label}"),
        ("enroll data --out m --input microdopler", "'micro-doppler'"),
        ("features a.bin --out maps --format pgn", "'png'"),
        ("classify m a.bin --device cdua", "'cuda'"),
        ("recognize m a.bin --zone near", "NEAR,FAR"),
        ("live m --config c --card 127.0.0", "127.0.0.2"),
        ("emulate a.bin --speed 0", "above 0"),
        ("serve --threshold walk", "LABEL=SCORE"),
    ],
)
def test_a_mistyped_value_is_wrong_usage(run, line, hint):
    result = run(*line.split())
    assert result.status == 2 and hint in result.err


def test_a_method_of_ones_own_may_have_its_own_preset(run):
    result = run("train", "no-data", "--out", "m", "--preset", "tiny", "--method", "mine:Method")
    assert result.status == 1 and "no-data" in result.err


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_the_shared_options_that_concern_it(run, name):
    text = run(name, "--help").out
    assert "--json" in text and text.isascii()
    if "--out " in text:
        assert "--force" in text
    if "DATA" in text.partition("\n")[0]:
        assert "--where" in text and "--config" in text
        assert "--idle" in text or name == "score"  # That takes the model as it stands.


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "radarmotion", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported
    assert not re.search(r"\| +(numpy|torch|pydantic|rich)$", imported, re.M)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_each_option_once_and_in_short_groups(run, name):
    text, command = run(name, "--help").out, PROGRAM.commands[name]
    sections = [re.findall(r"^  (--[a-z-]+)", part, re.M) for part in text.split("\n\n")]
    flags = [p.opts[0] for p in command.params if p.param_type_name == "option"]
    assert sorted(flag for section in sections for flag in section) == sorted(flags)
    assert max(map(len, sections)) <= 12
    own = getattr(inspect.getmodule(command.callback), "HEADINGS", {})
    assert set(" ".join(own.values()).split()) <= set(flags)


@pytest.mark.parametrize(
    ("name", "flag", "typed", "offered"),
    [
        ("features", "--format", "sv", "svg"),
        ("features", "--kind", "micro-doppler,range-t", "micro-doppler,range-time"),
        ("classify", "--device", "mp", "mps"),
        ("simulate", "sources", "squ", "squat"),
    ],
)
def test_values_are_offered_to_a_shell(name, flag, typed, offered):
    command = PROGRAM.commands[name]
    [parameter] = [p for p in command.params if flag in p.opts]
    items = parameter.shell_complete(command.context_class(command), typed)
    assert [item.value for item in items] == [offered]


def test_a_missing_extra_names_a_command_for_this_very_python(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(sys, "executable", r"C:\Program Files\python.exe")
    with pytest.raises(RadarMotionError) as failure:
        require_extra("edge", "It", "onnxruntime")
    assert str(failure.value).endswith(r'"C:\Program Files\python.exe" -m pip install onnxruntime')


TYPED_AND_COMPLETED = {
    "recog": "recognize",
    "evaluate --proto": "evaluate --protocol",
    "evaluate --protocol su": "evaluate --protocol supervised",
    "evaluate --method default,chan": "evaluate --method default,channel-dn4",
    "train --preset sm": "train --preset small",
    "features --kind range-d": "features --kind range-doppler",
    "record --config whole-body-6": "record --config whole-body-60ghz",
    "record --config my": "record --config my-radar.cfg",
    "recognize m t --grammar pa": "recognize m t --grammar paper",
    "inspect my": "inspect my-radar.cfg",
}
SHELLS = {
    "bash": (["--norc", "-i"], ":"),
    "zsh": (["-f", "-i"], "autoload -Uz compinit; compinit -u -D; bindkey -e"),
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not on PATH")
    import termios

    (tmp_path / "my-radar.cfg").touch()
    program = tmp_path / "radarmotion"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m radarmotion "$@"\n')
    program.chmod(0o755)
    flags, set_up = SHELLS[shell]
    # Ctrl-A and Ctrl-E then turn the completed line into one that writes itself down.
    keys = [
        set_up,
        f'eval "$(_RADARMOTION_COMPLETE=source_{shell} radarmotion)"',
        *(f"radarmotion {typed}\t\x01echo \x05 >> lines" for typed in TYPED_AND_COMPLETED),
        "exit",
    ]
    ours, theirs = os.openpty()
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    with (
        subprocess.Popen(
            [shell, *flags],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "HOME": str(tmp_path), "TERM": "xterm", "PS1": "@0@"},
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        ),
        os.fdopen(ours, "r+b", buffering=0) as terminal,
    ):
        os.close(theirs)
        shown = b""
        for number, line in enumerate(keys):
            # Tab redraws the prompt, so each has its own number. Keys sent before the line editor
            # takes the terminal would lose their meaning.
            while b"@%d@" % number not in shown:
                shown += terminal.read(4096)
            while termios.tcgetattr(terminal)[3] & termios.ICANON:
                time.sleep(0.01)
            terminal.write(f"{line}; PS1=@{number + 1}''@\n".encode())
        with suppress(OSError):
            terminal.readall()
    lines = (tmp_path / "lines").read_text().splitlines()
    assert lines == [f"radarmotion {line}" for line in TYPED_AND_COMPLETED.values()]
