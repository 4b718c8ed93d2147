"""The manual's pages, their code blocks, and the commands in those."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
}

_FENCE = re.compile(r"^```(?P<language>\w*)\n(?P<code>.*?)^```\n", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file_name(self):
        """A block that starts with `# NAME.py` or the like is a file for later blocks to use."""
        match = re.match(r"# (\w+\.\w+)\n", self.code)
        return match and match[1]

    @property
    def commands(self):
        """Each line of a shell block, without its prompt or comment."""
        if self.language not in ("sh", "console"):
            return []
        lines = self.code.replace("\\\n", " ").splitlines()
        if self.language == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        return [" ".join(words) for line in lines if (words := _words_as_typed(line))]


def _words_as_typed(line):
    return shlex.split(line, comments=True, posix=False)


def blocks_of(page):
    text = PAGES[page]
    return [
        Block(page, text.count("\n", 0, fence.start()) + 1, **fence.groupdict())
        for fence in _FENCE.finditer(text)
    ]


def quoted_in_prose(page):
    return re.findall(r"`([^`]+)`", _FENCE.sub("", PAGES[page]))


def split_command(command):
    """The variables that a command line sets, and its words. `python run.py` is `radarmotion`."""
    words = shlex.split(re.sub(r"^python run\.py (?!test)", "radarmotion ", command))
    variables = {}
    while re.match(r"[A-Z_]+=", words[0]):
        name, _, variables[name] = words.pop(0).partition("=")
    return variables, words


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
