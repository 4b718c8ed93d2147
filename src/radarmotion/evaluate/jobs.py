"""One method and one source group: train a `Recognizer` once, then answer each of their cells."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from time import monotonic

import numpy as np

from radarmotion._runtime import progress
from radarmotion._runtime.disk_cache import caching
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.examples import Example
from radarmotion.evaluate.candidates import Candidate
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.outcomes import Outcome, TakeAnswer, Trained
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.samples import cut_samples
from radarmotion.evaluate.sequences import recognize_takes
from radarmotion.evaluate.store import Store
from radarmotion.model.device import on_device
from radarmotion.model.method import Episode, Scores, Training
from radarmotion.nn.digests import digest_arrays, digest_examples
from radarmotion.recognizer import Recognizer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    cells: Sequence[Cell]
    """All with the same training takes."""

    def run(self) -> list[Outcome]:
        """An outcome for each cell. Each is cached as soon as it is known."""
        with caching(self.candidate.plan.request.cache is not False):
            return self._outcomes()

    def _outcomes(self) -> list[Outcome]:
        keys = {cell: self._cell_key(cell) for cell in self.cells}
        done = {cell: found for cell in self.cells if (found := self._store.outcome(keys[cell]))}
        if missing := [cell for cell in self.cells if cell not in done]:
            with on_device(self.candidate.plan.request.device):
                recognizer, trained = self.train()
                with one_blas_thread():
                    for cell, outcome in self._answer(recognizer, missing):
                        done[cell] = outcome.model_copy(update={"trained": trained})
                        self._store.save_outcome(keys[cell], done[cell])
        return [done[cell] for cell in self.cells]

    def train(self) -> tuple[Recognizer, Trained]:
        """The model after training on the source group: from the cache, if it is there."""
        request, recognizer = self.candidate.plan.request, self.candidate.start()
        method = recognizer.method
        if not self.candidate.trains:
            return recognizer, Trained(parameters=method.parameter_count)
        with self._store.training(self._training_key) as checkpoint:
            if trained := self._store.restore(self._training_key, method):
                return recognizer, trained
            logger.info("Training %s without %s.", self.candidate.name, self.cells[0].fold.name)
            training = Training(
                steps=request.steps,
                minutes=request.minutes,
                until_plateau=request.until_plateau,
                seed=request.seed,
                device=request.device,
                checkpoint=checkpoint,
            )
            started_s, was_resumed = monotonic(), bool(checkpoint and checkpoint.exists())
            recognizer.fit(self._source, training)
            trained = Trained(
                seconds=monotonic() - started_s,
                steps=sum(map(len, method.losses.values())) if method.losses else None,
                reached_plateau=method.reached_plateau,
                was_resumed=was_resumed,
                parameters=method.parameter_count,
                losses=method.losses,
            )
            self._store.save_method(self._training_key, method, trained)
        return recognizer, trained

    def _answer(self, model: Recognizer, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Outcome]]:
        plan, takes = self.candidate.plan, self.candidate.takes
        few_shot = [cell for cell in cells if cell.shots and not cell.is_sequence]
        yield from self._answer_episodes(model, [c for c in few_shot if not c.protocol.adapts])
        if supervised := [cell for cell in cells if not cell.shots]:
            if self.candidate.trains or not model.method.can_enroll:
                model.adopt(self._source, plan.request.seed)
            else:
                model.add_examples(self._source)
        for cell in supervised:
            if cell.is_sequence:
                yield cell, Outcome(takes=recognize_takes(model, plan, takes, cell))
            else:
                clips = [query.clip for query in self._examples(cell.episodes[0].query)]
                yield cell, Outcome.of([model.predict(clips)])
        for cell in (cell for cell in cells if cell.shots and cell.is_sequence):
            answers: list[TakeAnswer] = []
            for number, episode in enumerate(cell.episodes):
                answers += recognize_takes(
                    self._enrolled(model, episode), plan, takes, cell, number
                )
            yield cell, Outcome(takes=answers)
        for cell in (cell for cell in few_shot if cell.protocol.adapts):
            episodes = progress.track(cell.episodes, f"Adapting {self.candidate.name}")
            yield cell, Outcome.of(self._adapted(model, cell, episode) for episode in episodes)

    def _enrolled(self, model: Recognizer, episode: Episode) -> Recognizer:
        """The model's method with the episode's support set alone."""
        model = Recognizer(
            model.method, model.preprocessing, model.grammar, model.idle, model.scene
        )
        model.add_examples(self._examples(episode.support))
        return model

    def _adapted(self, model: Recognizer, cell: Cell, episode: Episode) -> Scores:
        model = self._enrolled(model, episode)
        clips = [query.clip for query in self._examples(episode.query)]
        model.adapt(clips, even_classes=cell.protocol is Protocol.TOLD_EVEN)
        return model.predict(clips)

    def _answer_episodes(
        self, model: Recognizer, cells: Sequence[Cell]
    ) -> Iterator[tuple[Cell, Outcome]]:
        """The episodes of all the cells go to the model at once, so it embeds each sample once."""
        if not (episodes := [episode for cell in cells for episode in cell.episodes]):
            return
        used = np.unique(np.concatenate([part for e in episodes for part in (e.support, e.query)]))
        renumbered = [
            Episode(used.searchsorted(e.support).tolist(), used.searchsorted(e.query).tolist())
            for e in episodes
        ]
        scores = model.predict_episodes(self._examples(used.tolist()), renumbered)
        tracked = progress.track(scores, f"Testing {self.candidate.name}", len(episodes))
        for cell in cells:
            yield cell, Outcome.of(islice(tracked, len(cell.episodes)))
        next(tracked, None)  # Lets the task end.

    def _examples(self, samples: Sequence[int]) -> list[Example]:
        plan = self.candidate.plan
        return cut_samples(plan.samples.iloc[samples], self.candidate.takes, plan.request)

    @cached_property
    def _source(self) -> list[Example]:
        """The source group, as a user would give it to `train`."""
        plan, rows = self.candidate.plan, self.cells[0].fold.training
        if not plan.request.cuts_pieces:
            return [self.candidate.takes[row] for row in rows]
        is_used = plan.samples.row.isin(rows) & (plan.samples.motions > 0)
        return self._examples(plan.samples.index[is_used])

    @cached_property
    def _store(self) -> Store:
        return Store("evaluation", is_on=self.candidate.identity is not None)

    @cached_property
    def _training_key(self) -> str:
        request = self.candidate.plan.request
        return Store.key(
            self.candidate.identity,
            [request.steps, request.minutes, request.seed, request.device, request.idle],
            request.until_plateau,
            self.candidate.trains and digest_examples(self._source),
        )

    def _cell_key(self, cell: Cell) -> str:
        plan = self.candidate.plan
        request = plan.request
        parts = (np.array(part) for e in cell.episodes for part in (e.support, e.query))
        return Store.key(
            [self._training_key, cell.fold.training, self.candidate.takes_digest],
            [take.path for take in plan.takes] if cell.is_sequence else None,
            [request.pieces, request.piece_s, request.splice, request.inner_seams],
            request.cut_events,
            plan.grammar and plan.grammar.to_json(),
            cell.protocol.adapts and cell.protocol,
            [cell.is_sequence, cell.seed, cell.classes, digest_arrays(("", p) for p in parts)],
        )
