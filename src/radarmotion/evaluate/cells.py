"""The episodes of one held-out group, protocol and number of shots."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import IDLE
from radarmotion.evaluate.episodes import Draw, Impossible, Indices, Item, Pool
from radarmotion.evaluate.folds import Fold
from radarmotion.evaluate.request import (
    DEFAULT_CLIP_EPISODES,
    DEFAULT_SEQUENCE_EPISODES,
    Protocol,
    Request,
)
from radarmotion.evaluate.takes import Take

MAX_QUERIES = 10_000_000
MAX_PIECES = 1_000_000
NO_SUPPORT: Indices = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Cell:
    """What every method is tested on for one row of the results."""

    fold: Fold
    protocol: Protocol
    shots: int
    """0 under `supervised`."""
    classes: tuple[str, ...]
    draws: tuple[Draw, ...]
    is_sequence: bool
    seed: int

    @property
    def task(self) -> str:
        return "sequences" if self.is_sequence else "single motions"


def list_items(takes: Sequence[Take], pieces: int) -> list[Item]:
    if pieces > 1 and len(takes) * pieces > MAX_PIECES:
        raise DataError(f"That makes over {MAX_PIECES:,} samples. Ask for fewer --pieces.")
    items = []
    for index, take in enumerate(takes):
        items += [Item(index, take.label or "", piece) for piece in range(pieces)]
        if take.label is None:
            items += [Item(index, label, event=n) for n, label in enumerate(take.motions)]
    return items


@dataclass(frozen=True)
class CellMaker:
    """Its methods raise `Impossible` if the takes cannot fill the cell."""

    request: Request
    takes: Sequence[Take]
    items: Sequence[Item]
    fold: Fold
    protocol: Protocol
    shots: int
    note: Callable[[str], None]
    """Told of each class that is left out of a cell that can still be scored."""

    @cached_property
    def seed(self) -> int:
        """From the cell's own name, so that asking for other cells too changes no episode."""
        name = f"{self.request.seed} {self.fold.name} {self.protocol} {self.shots}"
        return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])

    def clips(self, episodes: int | None) -> Cell:
        if self.protocol is Protocol.SUPERVISED:
            classes = self._usable(self._trained(), self._singles(self.fold.held_out))
            query = [i for i in self._singles(self.fold.held_out) if self.items[i].label in classes]
            return self._cell(classes, [Draw(NO_SUPPORT, np.array(query))], False)
        support, query = self._singles(self._support_takes()), self._singles(self.fold.held_out)
        if self.protocol is Protocol.SESSIONS and len(set(map(self._session, support)) - {""}) < 2:
            raise Impossible("the group has one session only")
        pool = Pool.of(self.items, support, query, self._ties)
        classes = self._usable(pool.classes(self.shots), query, pool)
        pools = [pool]
        if self.protocol is Protocol.SESSIONS:
            pools = self._session_pools(support, query, classes)
        rng = np.random.default_rng(self.seed)
        count = episodes or DEFAULT_CLIP_EPISODES
        each = min(len(query), len(classes) * (self.request.queries or len(query)))
        if count * each > MAX_QUERIES:
            raise DataError(
                f"{count:,} episodes of {each:,} queries pass the limit of {MAX_QUERIES:,} for one "
                "result. Ask for fewer --episodes, or for --queries 15."
            )
        draws = [self._clip_draw(pools[n % len(pools)], classes, rng) for n in range(count)]
        return self._cell(classes, draws, False)

    def _clip_draw(self, pool: Pool, classes: Sequence[str], rng: np.random.Generator) -> Draw:
        ways = self.request.ways or len(classes)
        asked = [classes[i] for i in rng.permutation(len(classes))[:ways]]
        left_out = max(1, round(self.request.unenrolled * ways)) if self.request.unenrolled else 0
        if ways - left_out < 2:
            raise Impossible(f"leaving {left_out} of {ways} classes unenrolled leaves under two")
        enrolled = sorted(asked[left_out:])
        return pool.draw(enrolled, sorted(asked), self.shots, self.request.queries, rng)

    def _session(self, item: int) -> str:
        return self.takes[self.items[item].take].columns.get("session", "")

    def _session_pools(
        self, support: Sequence[int], query: Sequence[int], classes: Sequence[str]
    ) -> list[Pool]:
        pools = []
        for name in sorted(set(map(self._session, support)) - {""}):
            during = [i for i in support if self._session(i) == name]
            others = [i for i in query if self._session(i) not in (name, "")]
            pools.append(Pool.of(self.items, during, others, self._ties))
        if not (pools := [p for p in pools if set(classes) <= set(p.classes(self.shots))]):
            raise Impossible("no session has enough takes of each class, with queries in another")
        return pools

    def sequences(self) -> Cell:
        tests = self._singles(self.fold.held_out) if self.request.splice else self._whole_takes()
        if self.protocol is Protocol.SUPERVISED:
            classes = self._usable(self._trained(), self._motions(tests))
            return self._cell(classes, [self._sequence_draw(NO_SUPPORT, tests, classes)], True)
        # Splicing needs a take of each class left over. Otherwise any take will do as a query.
        pool = Pool.of(self.items, self._examples(), tests * bool(self.request.splice), self._ties)
        plenty = [label for label, items in pool.support.items() if len(items) >= self.shots]
        enough = pool.classes(self.shots) if self.request.splice else plenty
        classes = self._usable(enough, self._motions(tests), pool)
        enrolled = [*classes, IDLE] if IDLE in plenty else classes
        rng = np.random.default_rng(self.seed)
        supports = [
            pool.draw(enrolled, classes * bool(self.request.splice), self.shots, 1, rng).support
            for _ in range(self.request.episodes or DEFAULT_SEQUENCE_EPISODES)
        ]
        return self._cell(classes, [self._sequence_draw(s, tests, classes) for s in supports], True)

    def _sequence_draw(self, support: Indices, tests: list[int], classes: Sequence[str]) -> Draw:
        if self.request.splice:
            pauses = [i for i in self._whole_takes() if self.items[i].label == IDLE]
            tests = [i for i in tests if self.items[i].label in classes] + pauses
        query = np.array(tests, np.intp)
        query = query[~np.isin(self._ties[query], self._ties[support])]
        if not len(query):
            raise Impossible("the support uses up every take of the group")
        return Draw(support, query)

    def _examples(self) -> list[int]:
        """Whole single-motion takes; for a class with too few of them, its events as well."""
        own = self._items_of(self._support_takes())
        own = [i for i in own if self.items[i].event < 0 or self.takes[self.items[i].take].timed]
        whole = [i for i in own if self.items[i].event < 0 and self.items[i].label]
        labels = [self.items[i].label for i in whole]
        scarce = {self.items[i].label for i in own} - {
            label for label in set(labels) if labels.count(label) >= self.shots
        }
        return whole + [
            i for i in own if self.items[i].event >= 0 and self.items[i].label in scarce
        ]

    def _usable(
        self, enough: Iterable[str], queries: Sequence[int], pool: Pool | None = None
    ) -> list[str]:
        """The classes to test. With most of them gone the task would be another, easier one."""
        present = sorted({self.items[i].label for i in queries})
        classes = sorted(set(enough) & set(present))
        if not present:
            raise Impossible("the held-out group has no takes to test on")
        if len(classes) < (self.request.ways or max(2, len(present) / 2)):
            if len(classes) == len(present):
                raise Impossible(
                    f"it needs {self.request.ways or 2} classes, and the group has {len(present)}"
                )
            raise Impossible(
                f"only {len(classes)} of {len(present)} classes have {self._need(pool, present)}"
            )
        if missing := [label for label in present if label not in classes]:
            self.note(f"{', '.join(missing)} left out for want of {self._need(pool, missing)}")
        return classes

    def _need(self, pool: Pool | None, classes: Sequence[str]) -> str:
        if pool is None:
            return "takes in the source group"
        have = [
            pool.most_shots(label) if pool.query else len(pool.support.get(label, ()))
            for label in classes
        ]
        counts = f"{min(have)}" if min(have) == max(have) else f"{min(have)} to {max(have)}"
        return f"enough takes: {self.shots} to enrol besides the queries, where there are {counts}"

    @cached_property
    def _ties(self) -> Indices:
        if self.protocol is Protocol.PAPER:
            # The pieces of a take may be on both sides. An event and its own take may not.
            pieces = self.request.pieces
            return np.array([item.take * pieces + item.piece for item in self.items], np.intp)
        return np.array([self.takes[item.take].performance for item in self.items], np.intp)

    def _support_takes(self) -> Sequence[int]:
        if self.protocol is not Protocol.CROSS:
            return self.fold.adapt_support
        if not self.fold.cross_support:
            raise Impossible("the source group has no takes of the held-out classes")
        return self.fold.cross_support

    def _trained(self) -> set[str]:
        return {label for take in self.fold.training for label in self.takes[take].motions}

    def _items_of(self, takes: Sequence[int]) -> list[int]:
        wanted = set(takes)
        return [i for i, item in enumerate(self.items) if item.take in wanted]

    def _whole_takes(self) -> list[int]:
        return [i for i in self._items_of(self.fold.held_out) if self.items[i].event < 0]

    def _singles(self, takes: Sequence[int]) -> list[int]:
        return self._items_of([take for take in takes if len(self.takes[take].motions) == 1])

    def _motions(self, tests: Sequence[int]) -> list[int]:
        own = self._items_of([self.items[i].take for i in tests])
        return [i for i in own if self.items[i].label not in ("", IDLE)]

    def _cell(self, classes: Sequence[str], draws: Sequence[Draw], is_sequence: bool) -> Cell:
        return Cell(
            self.fold,
            self.protocol,
            self.shots,
            tuple(classes),
            tuple(draws),
            is_sequence,
            self.seed,
        )
