"""The grammar's verdict on a list of actions that a user typed, or on a label file."""

import logging
from collections.abc import Sequence
from pathlib import Path

from radarmotion.core.annotations import is_motion
from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Violation
from radarmotion.events.grammar import Grammar
from radarmotion.events.grammar_text import name_key, one_slip_apart
from radarmotion.events.labels import read_labels, split_order

logger = logging.getLogger(__name__)

LABEL_SUFFIXES = {".csv", ".tsv", ".txt"}


def check_words(grammar: Grammar, words: Sequence[str]) -> tuple[list[str], tuple[Violation, ...]]:
    """The actions that `words` name, or that the one label file among them holds, and faults."""
    files = [word for word in words if Path(word).suffix.lower() in LABEL_SUFFIXES]
    if files and len(words) > 1:
        raise DataError(f"Expected actions or one label file, but found {files[0]} among others.")
    is_path = len(words) == 1 and ("/" in words[0] or "\\" in words[0])
    if files or (is_path and not grammar.mentions(words[0])):
        labels = read_labels(words[0])
        order, violations = list(labels.order), grammar.check(labels.events or labels.order)
    else:
        order = _rejoin(grammar, [name for word in words for name in split_order(word)])
        violations = grammar.check(order)
    for label in dict.fromkeys(order):
        if not grammar.mentions(label) and is_motion(label):
            _refuse_typo(grammar, label)
            logger.warning("The grammar does not mention %r, so it may occur anywhere.", label)
    return order, violations


def _rejoin(grammar: Grammar, words: list[str]) -> list[str]:
    """Put together the names that a shell has split at their spaces."""
    most_words = max(len(name_key(action).split()) for action in grammar.actions)
    actions, start = [], 0
    while start < len(words):
        sizes = [] if grammar.mentions(words[start]) else range(most_words, 1, -1)
        size = next((n for n in sizes if grammar.mentions(" ".join(words[start : start + n]))), 1)
        actions.append(" ".join(words[start : start + size]))
        start += size
    return actions


def _refuse_typo(grammar: Grammar, label: str) -> None:
    """A misspelt action would be free to occur anywhere, and so pass as legal."""
    for action in grammar.actions:
        if one_slip_apart(name_key(label), name_key(action)):
            raise DataError(
                f"The grammar does not mention {label!r}. Did you mean {action!r}? If it is "
                f"another action, add the line '\"{label}\": at least 0 s' to the grammar."
            )
