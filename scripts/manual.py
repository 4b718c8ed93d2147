"""Builds the manual into site/ with Zensical, and fails on a broken link.

Pages and docstrings are written to be read in the repository, so they are adapted here first.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from griffe import Extension

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "build/manual"
ROOT_FILES = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "CITATION.cff")


class FenceExamples(Extension):
    """Markdown would take a docstring's `>>>` for a quotation."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            example = re.compile(r"^>>> .*(\n.+)*", re.M)
            obj.docstring.value = example.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def gather_pages():
    """Into one folder, so their links lose their folders."""
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES)
    shutil.copy(ROOT / "benchmarks/README.md", PAGES / "benchmarks.md")
    for name in ROOT_FILES:
        shutil.copy(ROOT / name, PAGES)
    for page in PAGES.glob("*.md"):
        text = re.sub(r"\]\((\.\./)?(docs/)?", "](", page.read_text(encoding="utf-8"))
        page.write_text(text.replace("](benchmarks/README", "](benchmarks"), encoding="utf-8")


if __name__ == "__main__":
    gather_pages()
    build = [sys.executable, "-m", "zensical", "build", "--strict", "--clean"]
    sys.exit(subprocess.call(build, cwd=ROOT))
