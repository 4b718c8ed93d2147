"""The episodes of one held-out group, protocol and number of shots."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import IDLE
from radarmotion.evaluate.episodes import Impossible, Indices, Pool
from radarmotion.evaluate.folds import Fold
from radarmotion.evaluate.request import (
    CLASS_MIXES,
    DEFAULT_CLIP_EPISODES,
    DEFAULT_SEQUENCE_EPISODES,
    DEFAULT_UNLABELLED_EPISODES,
    Protocol,
    Request,
)
from radarmotion.evaluate.samples import WHOLE
from radarmotion.model.method import Episode

MAX_QUERIES = 10_000_000
CLIPS, SEQUENCES = "single motions", "sequences"


@dataclass(frozen=True, eq=False)
class Cell:
    """What every method is tested on for one row of the results."""

    fold: Fold
    protocol: Protocol
    shots: int
    """0 where nothing is enrolled."""
    classes: Sequence[str]
    episodes: Sequence[Episode]
    is_sequence: bool = False
    seed: int = 0

    @property
    def task(self) -> str:
        return SEQUENCES if self.is_sequence else CLIPS

    @property
    def names(self) -> dict[str, Any]:
        return {"protocol": str(self.protocol), "held_out": self.fold.name, "shots": self.shots}


@dataclass(frozen=True)
class CellMaker:
    """Its methods raise `Impossible` if the takes cannot fill the cell."""

    request: Request
    samples: pd.DataFrame
    fold: Fold
    protocol: Protocol
    shots: int
    note: Callable[[str], None]
    """Told of each class that is left out of a cell that can still be scored."""

    @cached_property
    def seed(self) -> int:
        """From the cell's own name, so that asking for other cells too changes no episode."""
        protocol = CLASS_MIXES.get(self.protocol, self.protocol)
        name = f"{self.request.seed} {self.fold.name} {protocol} {self.shots}"
        return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])

    def clips(self, episodes: int | None) -> Cell:
        query = self._singles(self.fold.held_out)
        if self.protocol is Protocol.SUPERVISED:
            classes = self._usable(self._motions(self.fold.training), query.label)
            return self._cell(
                classes, [Episode([], query.index[query.label.isin(classes)].tolist())]
            )
        support = self._singles(self._support_takes())
        sessions = sorted(set(support.session) - {""})
        if self.protocol is Protocol.SESSIONS and len(sessions) < 2:
            raise Impossible("the group has one session only")
        pools = [Pool.of(support, query, self._groups)]
        classes = self._usable(pools[0].classes(self.shots), query.label, pools[0])
        if self.protocol is Protocol.SESSIONS:
            apart = ((support.session == s, ~query.session.isin([s, ""])) for s in sessions)
            pools = [Pool.of(support[own], query[other], self._groups) for own, other in apart]
            if not (pools := [p for p in pools if set(classes) <= set(p.classes(self.shots))]):
                raise Impossible(
                    "no session has enough takes of each class, with queries in another"
                )
        is_mixed = self.protocol in CLASS_MIXES
        count = episodes or (DEFAULT_UNLABELLED_EPISODES if is_mixed else DEFAULT_CLIP_EPISODES)
        each = min(len(query), len(classes) * (self.request.queries or len(query)))
        if count * each > MAX_QUERIES:
            raise DataError(
                f"{count:,} episodes of {each:,} queries pass the limit of {MAX_QUERIES:,} for one "
                "result. Ask for fewer `episodes=`, or for `queries=15`."
            )
        rng = np.random.default_rng(self.seed)
        drawn = [self._clip_episode(pools[n % len(pools)], classes, rng) for n in range(count)]
        return self._cell(classes, [self._mixed(e, rng) for e in drawn] if is_mixed else drawn)

    def _mixed(self, episode: Episode, rng: np.random.Generator) -> Episode:
        """With equally many queries of each class, or in shares from a flat Dirichlet."""
        by_class = [*self.samples.iloc[episode.query].groupby("label").groups.values()]
        shares = rng.dirichlet(np.ones(len(by_class)))
        shares = shares if CLASS_MIXES[self.protocol] == "skewed" else np.ones(len(by_class))
        counts = (shares * min([*map(len, by_class)] / shares)).round().clip(1).astype(int)
        kept = (rng.permutation(own)[:count] for own, count in zip(by_class, counts, strict=True))
        return Episode(episode.support, np.sort(np.concatenate([*kept])).tolist())

    def _clip_episode(
        self, pool: Pool, classes: Sequence[str], rng: np.random.Generator
    ) -> Episode:
        ways = self.request.ways or len(classes)
        asked = [classes[i] for i in rng.permutation(len(classes))[:ways]]
        enrolled = self._enrolled(asked, least=2)
        return pool.draw(enrolled, sorted(asked), self.shots, self.request.queries, rng)

    def _enrolled(self, shuffled: Sequence[str], least: int) -> list[str]:
        ways, share = len(shuffled), self.request.unenrolled
        left_out = max(1, round(share * ways)) if share else 0
        if ways - left_out < least:
            too_few = "under two" if least == 2 else "none"
            raise Impossible(f"leaving {left_out} of {ways} classes unenrolled leaves {too_few}")
        return sorted(shuffled[left_out:])

    def sequences(self) -> Cell:
        held_out, splices = self._of(self.fold.held_out), bool(self.request.splice)
        tests = held_out[held_out.motions == 1 if splices else held_out.event == WHOLE]
        present = self._motions(tests.row)
        supports: list[list[int]] = [[]]
        if self.protocol is Protocol.SUPERVISED:
            classes = self._usable(self._motions(self.fold.training), present)
        else:
            # Splicing needs a take of each class left over. Otherwise any take will do as a query.
            pool = Pool.of(self._examples(), tests if splices else tests[:0], self._groups)
            plenty = [label for label, own in pool.support.items() if len(own) >= self.shots]
            classes = self._usable(pool.classes(self.shots) if splices else plenty, present, pool)
            if not splices:  # Where examples are cut from the takes, one is kept back if it can be.
                spare = Pool.of(self._examples(), held_out[held_out.event != WHOLE], self._groups)
                pool = replace(pool, query={c: spare.query[c] for c in spare.classes(self.shots)})
            rng, supports = np.random.default_rng(self.seed), []
            for _ in range(self.request.episodes or DEFAULT_SEQUENCE_EPISODES):
                order = rng.permutation(classes).tolist() if self.request.unenrolled else classes
                enrolled = self._enrolled(order, least=1) + [IDLE] * (IDLE in plenty)
                supports.append(
                    pool.draw(enrolled, classes if splices else [], self.shots, 1, rng).support
                )
        if splices:
            tests = pd.concat([tests[tests.label.isin(classes)], held_out[held_out.motions == 0]])
        free = [~np.isin(self._groups[tests.index], self._groups[own]) for own in supports]
        if not all(map(np.any, free)):
            raise Impossible("the support uses up every take of the group")
        queries = (tests.index[is_free].tolist() for is_free in free)
        return self._cell(classes, [*map(Episode, supports, queries)], True)

    def _examples(self) -> pd.DataFrame:
        """Whole single-motion takes; for a class with too few of them, its events as well."""
        own = self._of(self._support_takes())
        whole = own[own.motions < 2]
        has_enough = own.label.map(whole.label.value_counts()) >= self.shots
        return pd.concat([whole, own[(own.event != WHOLE) & own.timed & ~has_enough]])

    def _usable(
        self, enough: Iterable[str], queried: Iterable[str], pool: Pool | None = None
    ) -> list[str]:
        """The classes to test. With most of them gone the task would be another, easier one."""
        present = sorted(set(queried))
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
            pool.max_shots(label) if pool.query else len(pool.support.get(label, ()))
            for label in classes
        ]
        counts = f"{min(have)}" if min(have) == max(have) else f"{min(have)} to {max(have)}"
        return f"enough takes: {self.shots} to enrol besides the queries, where there are {counts}"

    @cached_property
    def _groups(self) -> Indices:
        groups: Any = self.samples.performance
        if self.protocol is Protocol.PAPER:
            # The pieces of a take may be on both sides. An event and its own take may not.
            groups = self.samples.row * self.request.pieces + self.samples.piece
            groups = self.samples.index if self.request.cut_events else groups
        return np.asarray(groups, np.intp)

    def _support_takes(self) -> Sequence[int]:
        if self.protocol not in (Protocol.CROSS, *CLASS_MIXES):
            return self.fold.adapt_support
        if not self.fold.cross_support:
            raise Impossible("the source group has no takes of the held-out classes")
        return self.fold.cross_support

    def _of(self, takes: Sequence[int]) -> pd.DataFrame:
        return self.samples[self.samples.row.isin(takes)]

    def _singles(self, takes: Sequence[int]) -> pd.DataFrame:
        return self.samples[self.samples.row.isin(takes) & (self.samples.motions == 1)]

    def _motions(self, takes: Sequence[int]) -> set[str]:
        return set(self._of(takes).label) - {"", IDLE}

    def _cell(self, classes: list[str], episodes: list[Episode], is_sequence: bool = False) -> Cell:
        return Cell(self.fold, self.protocol, self.shots, classes, episodes, is_sequence, self.seed)
