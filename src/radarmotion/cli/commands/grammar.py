from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.options import GRAMMARS
from radarmotion.cli.output import say, say_json

_GRAMMAR = "A grammar file, or `paper` for the built-in one."
_ACTIONS = "Actions in order, or one label file."
_PICTURE = "Draw the diagram (.png, .pdf or .svg)."


def command(
    source: Annotated[str, Argument(metavar="GRAMMAR", autocompletion=GRAMMARS, help=_GRAMMAR)],
    actions: Annotated[list[str] | None, Argument(metavar="ACTION", help=_ACTIONS)] = None,
    picture: Annotated[Path | None, Option("--picture", "--out", help=_PICTURE)] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show or draw a grammar, or check a sequence of actions against it."""
    from radarmotion.events.verdict import check_words

    grammar = rm.Grammar.load(source)
    order, violations = check_words(grammar, actions or [])
    if picture:
        from radarmotion.plot.figures import save_picture
        from radarmotion.plot.grammar_diagram import grammar_figure

        save_picture(grammar_figure(grammar, violations), picture, force)
    if as_json:
        rules = {"actions": grammar.actions, "transitions": grammar.transitions}
        faults = [asdict(violation) for violation in violations]
        verdict = {"order": order, "legal": not violations, "violations": faults}
        say_json(rules | (verdict if actions else {}))
    elif actions:
        say("The sequence is illegal:" if violations else "The sequence is legal.")
        for violation in violations:
            when = "" if violation.time_s is None else f"at {violation.time_s:.2f} s: "
            say(f"  {when}{violation.message}")
    else:
        say(grammar)
