"""Every command, flag and name in the manual exists, also in prose and in what is not run."""

import ast
import inspect
import re
from functools import cache, reduce
from pkgutil import resolve_name

import pytest
from typer.main import get_command

import radarmotion
from radarmotion.cli import build_app
from radarmotion.model.registry import METHODS
from tests.docs.not_run import NOT_RUN
from tests.docs.pages import BLOCKS, PAGES, ROOT, blocks_of, quoted_in_prose, split_command

PROGRAM = get_command(build_app())
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
OTHER_PROGRAMS_FLAGS = {"--nworkers", "--nthreads", "--no-deps"}

each_page = pytest.mark.parametrize("page", PAGES)


def flags_of(command):
    return {"--help"}.union(*({*p.opts, *p.secondary_opts} for p in command.params))


@cache
def scripts_flags(folder):
    sources = (path.read_text(encoding="utf-8") for path in folder.rglob("*.py"))
    return {"--help", *re.findall(r'"(--[a-z-]+)"', "".join(sources))}


def parse(args):
    """As the command line does, but no value is acted on."""
    if args[0].startswith("-"):
        assert set(args) <= flags_of(PROGRAM)
        return
    assert args[0] in PROGRAM.commands
    command = PROGRAM.commands[args[0]]
    given, left_over, _ = command.make_parser(command.context_class(command)).parse_args(args[1:])
    assert not left_over
    for parameter in command.params:
        assert not parameter.required or isinstance(given.get(parameter.name), str | list | tuple)
    methods = args[args.index("--method") + 1].split(",") if "--method" in args else []
    assert {name for name in methods if ":" not in name} <= METHODS.keys()


def check_command(line):
    _, words = split_command(line)
    if "radarmotion" in words:
        parse(words[words.index("radarmotion") + 1 :])
    elif words[0] == "python" and words[1].endswith(".py") and words[1] != "run.py":
        places = [ROOT / words[1], ROOT / "scripts/pretrain" / words[1]]
        [script] = [path for path in places if path.is_file()]
        assert set(FLAG.findall(line)) <= scripts_flags(script.parent), line


def check_quote(text):
    first = text.split()[0]
    if re.match(r"python (?!run\.py)\S+\.py", text):
        check_command(text)
    elif (name := text.removeprefix("radarmotion ").split()[0]) in PROGRAM.commands:
        assert set(FLAG.findall(text)) <= flags_of(PROGRAM.commands[name]), text
    elif first == "radarmotion":
        assert name in {"radarmotion", "ARGS", *flags_of(PROGRAM)}, text
    elif first.startswith("--"):
        known = OTHER_PROGRAMS_FLAGS.union(*map(flags_of, [PROGRAM, *PROGRAM.commands.values()]))
        known |= scripts_flags(ROOT / "scripts") | scripts_flags(ROOT / "benchmarks")
        assert set(FLAG.findall(text)) <= known, text
    elif name := re.match(r"(rm|radarmotion)((\.\w+)+)", text):
        resolve_name(f"radarmotion{name[2]}")
    elif (name := re.match(r"[A-Z]\w+(\.\w+)+", text)) and first.split(".")[0] in dir(radarmotion):
        reduce(getattr, name[0].split("."), radarmotion)
    elif re.fullmatch(r"(src|tests|scripts|benchmarks|fuzz|docs)/[\w./-]*", text):
        assert (ROOT / text).exists(), text


def check_python(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("radarmotion"):
            for alias in node.names:
                resolve_name(f"{node.module}.{alias.name}")
        elif isinstance(node, ast.Attribute) and re.fullmatch(r"rm(\.\w+)+", ast.unparse(node)):
            reduce(getattr, ast.unparse(node).split(".")[1:], radarmotion)


@each_page
def test_the_examples_name_only_what_exists(page):
    for block in blocks_of(page):
        for line in block.commands:
            check_command(line)
        if block.language == "python":
            check_python(block.code)


@each_page
def test_the_prose_names_only_what_exists(page):
    for text in filter(str.strip, quoted_in_prose(page)):
        check_quote(text)


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (check_command, "radarmotion enrol examples --out m.safetensors"),
        (check_command, "radarmotion record --card ADDRESS --config a.cfg --out a.bin --gone 1"),
        (check_command, "radarmotion record --card ADDRESS --config a.cfg"),
        (check_command, "radarmotion train study --out m.safetensors --method gone"),
        (check_command, "python benchmarks/matrix.py --gone"),
        (check_quote, "--gone N"),
        (check_quote, "classify --causal"),
        (check_quote, "Recognizer.gone(path)"),
        (check_quote, "rm.gone"),
        (check_python, "rm.Recognizer.gone()"),
    ],
)
def test_a_stale_name_is_caught(check, text):
    with pytest.raises(Exception, match=r"enrol|gone|causal|out"):
        check(text)


def test_no_command_hides_in_an_untagged_block():
    untagged = [block for block in BLOCKS if block.language not in ("sh", "console", "python")]
    assert not [str(b) for b in untagged if re.search(r"^(\$ )?radarmotion ", b.code, re.M)]


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_each_exclusion_is_still_needed(pattern):
    examples = [line for block in BLOCKS for line in block.commands or [block.code]]
    assert any(re.search(pattern, example) for example in examples)


def test_the_api_page_shows_every_public_name_and_no_other():
    shown = re.findall(r"^::: radarmotion\.(\S+)", PAGES["api.md"], re.M)
    assert sorted(shown) == radarmotion.__all__
    for name, members in re.findall(
        r"radarmotion\.(\w+)\n.*\n +members:\s+\[(.*)\]", PAGES["api.md"]
    ):
        owner = getattr(radarmotion, name)
        source = "".join(
            map(inspect.getsource, (c for c in owner.__mro__ if "radarmotion" in c.__module__))
        )
        for member in members.split(", "):
            assert re.search(rf"(def |self\.|^    ){member}\b", source, re.M), f"{name}.{member}"
