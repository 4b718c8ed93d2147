"""Follows the manual's examples in the current folder, as its reader would.

They run as written, but for two things that a busy machine needs: free ports, and more patience
with the emulated radar.
"""

import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path
from threading import Event

import httpx
from matplotlib import pyplot

from tests.docs.not_run import is_run
from tests.docs.pages import split_command
from tests.live import rig

LOOPBACK_CARD = re.compile(r"127\.0\.0\.[12](?![:\d])")
OUTPUT_FLAGS = ("--out", "--picture", "--report", "--sheet")


class Reader(ExitStack):
    def __init__(self, run, capsys, monkeypatch):
        super().__init__()
        self._run, self._capsys, self._monkeypatch = run, capsys, monkeypatch
        self._card = str(rig.free_address())
        self.emulator = None
        self.printed = {}
        """What each command printed when it last ran, by its name; `python` for Python blocks."""
        self.variables = {}

    def follow(self, block, provide=lambda example: None):
        """`provide` is told each example first, and can put the files that it names in place."""
        if block.file_name:
            Path(block.file_name).write_text(block.code, encoding="utf-8")
            self.callback(sys.modules.pop, Path(block.file_name).stem, None)
            return
        for example in filter(
            is_run, [block.code] if block.language == "python" else block.commands
        ):
            hosts = re.findall(r"\b\d+\.\d+\.\d+\.\d+\b", example)
            assert all(host.startswith("127.") for host in hosts), f"{block} leaves loopback"
            provide(example)
            if "rm.watch(" in example:
                self._emulate(["emulate", "take.bin", "--at", self._card, "--loop"])
            example = LOOPBACK_CARD.sub(self._card, example)
            if block.language == "python":
                self._python(example, block)
            else:
                self._shell(example)

    def _python(self, code, block):
        self._capsys.readouterr()
        pyplot.switch_backend("agg")
        self.callback(pyplot.close, "all")
        with self._monkeypatch.context() as patch:
            patch.syspath_prepend(Path.cwd())
            exec(compile("\n" * block.line + code, block.page, "exec"), self.variables)
        printed = self.printed["python"] = self._capsys.readouterr().out
        for promised in re.findall(r"print\(.*\)  # (.*\.)$", code, re.M):
            assert promised in printed

    def _shell(self, line):
        variables, (program, *words) = split_command(line)
        assert program == "radarmotion", f"Run {line!r} here, or list it in not_run.py."
        args = [path for word in words for path in _expand(word)]
        if args[0] == "emulate":
            self._emulate(args)
            return
        assert not {"--card", "--board"} & set(args) or (self.emulator and self._card in args), line
        with self._monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            if "PYTHONPATH" in variables:
                patch.syspath_prepend(Path(variables["PYTHONPATH"]).resolve())
            patience = rig.PATIENT if args[0] in ("record", "live") else ()
            patience += ("--max-delay", 120) if args[0] == "live" else ()
            result = self._serve(args) if args[0] == "serve" else self._run(*args, *patience)
        assert result.status == 0, f"{line}\n{result.err}"
        for flag, path in pairwise(args):
            assert flag not in OUTPUT_FLAGS or Path(path).stat().st_size, line
        self.printed[args[0]] = result.out

    def _emulate(self, args):
        """In a process of its own, until the page ends."""
        self.stop_emulator()
        assert self._card in args, "Say where it listens, with --at 127.0.0.1."
        self.emulator = self.enter_context(rig.command_line(*args))
        assert any("Ready" in line for line in self.emulator.stderr)

    def stop_emulator(self):
        """What it said after it was ready."""
        if not self.emulator:
            return ""
        self.emulator.kill()
        self.emulator.wait()
        return self.emulator.stderr.read()

    def _serve(self, args):
        """Until the page has been fetched."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        ended = Event()

        def visit():
            while not ended.wait(0.1):
                with suppress(httpx.TransportError):
                    page = httpx.get(f"http://127.0.0.1:{port}/", trust_env=False)
                    signal.raise_signal(signal.SIGINT)
                    return page.text
            return ""

        with ThreadPoolExecutor(1) as pool, ExitStack() as after:
            for number in (signal.SIGINT, signal.SIGTERM):
                after.callback(signal.signal, number, signal.getsignal(number))
            after.callback(ended.set)
            page = pool.submit(visit)
            result = self._run(*args, "--port", port)
        assert "radarmotion" in page.result(), result.err
        return result


def _expand(word):
    return sorted(path.as_posix() for path in Path().glob(word)) if "*" in word else [word]
