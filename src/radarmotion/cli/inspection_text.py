"""What `inspect` prints for a reader."""

from collections.abc import Iterator, Mapping
from typing import Any

from radarmotion.cli.inspection import Findings
from radarmotion.cli.output import say, say_table
from radarmotion.waveform import Row


def say_findings(findings: Findings) -> None:
    plain_facts = findings.facts.get("details", {}) if findings.rows else findings.facts
    say_table((findings.kind, str(findings.path)), [*findings.rows, *_plain_rows(plain_facts)])
    count = len(findings.problems)
    say(f"\n{count} problem{'s' * (count > 1)}:" if count else "\nNo problems found.")
    for problem in findings.problems:
        say(f"- {'Results would be wrong. ' * problem.spoils_results}{problem.message}")
        say(f"  Fix: {problem.fix}")


def _plain_rows(facts: Mapping[str, Any]) -> Iterator[Row]:
    """A row for each fact, and for each member of one that holds tables."""
    for key, value in facts.items():
        name = key.replace("_", " ")
        if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
            yield from ((f"{name}: {inner}", _text(item)) for inner, item in value.items())
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from ((name, _text(item)) for item in value)
        elif value not in (None, {}, [], ""):
            yield name, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if value is None:
        return "unknown"
    return f"{value:.4g}" if isinstance(value, float) else "; ".join(str(value).splitlines())
