"""One method and one source group: train once, then answer every cell that shares them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import monotonic

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.examples import Example
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.clip_answers import answer_episodes, answer_supervised
from radarmotion.evaluate.material import Material
from radarmotion.evaluate.outcomes import Outcome, Trained
from radarmotion.evaluate.request import Protocol
from radarmotion.evaluate.sequence_answers import answer_takes
from radarmotion.evaluate.store import Store
from radarmotion.model.device import on_device
from radarmotion.model.method import Method, Training
from radarmotion.nn.digests import digest_arrays, digest_examples
from radarmotion.recognizer import Recognizer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    material: Material
    cells: Sequence[Cell]
    """All with the same training takes."""

    def run(self) -> list[Outcome]:
        """An outcome for each cell. Each is cached as soon as it is known."""
        keys = {cell: self._cell_key(cell) for cell in self.cells}
        done = {cell: found for cell in self.cells if (found := self._store.outcome(keys[cell]))}
        if missing := [cell for cell in self.cells if cell not in done]:
            with on_device(self.material.plan.request.device):
                method, trained = self.train()
                with one_blas_thread():
                    for cell, outcome in self._answer(method, trained, missing):
                        self._store.save_outcome(keys[cell], outcome)
                        done[cell] = outcome
        return [done[cell] for cell in self.cells]

    def train(self) -> tuple[Method, Trained]:
        """The method after training on the source group: from the cache, if it is there."""
        contender, request = self.material.contender, self.material.plan.request
        method = contender.create()
        if not request.trains or type(method).train is Method.train:
            return method, Trained(parameters=method.parameter_count)
        with self._store.training(self._training_key) as checkpoint:
            if trained := self._store.restore(self._training_key, method):
                return method, trained
            logger.info("Training %s without %s.", contender.name, self.cells[0].fold.name)
            training = Training(
                steps=request.steps,
                minutes=request.minutes,
                seed=request.seed,
                device=request.device,
                checkpoint=checkpoint,
            )
            started_s, was_resumed = monotonic(), bool(checkpoint and checkpoint.exists())
            method.train(self._training_examples, training)
            trained = Trained(
                seconds=monotonic() - started_s,
                was_resumed=was_resumed,
                parameters=method.parameter_count,
                losses=method.losses,
            )
            self._store.save_method(self._training_key, method, trained)
        return method, trained

    def _answer(
        self, method: Method, trained: Trained, cells: Sequence[Cell]
    ) -> Iterator[tuple[Cell, Outcome]]:
        material = self.material
        episodic = [cell for cell in cells if cell.shots and not cell.is_sequence]
        for cell, clips in zip(episodic, answer_episodes(method, material, episodic), strict=True):
            yield cell, Outcome(trained=trained, clips=clips)
        if supervised := [cell for cell in cells if cell.protocol is Protocol.SUPERVISED]:
            recognizer = self._recognizer(method)
            recognizer.adopt(material.source(self._source), material.plan.request.seed)
        for cell in supervised:
            if cell.is_sequence:
                takes = list(answer_takes(recognizer, material, cell, 0))
                yield cell, Outcome(trained=trained, takes=takes)
            else:
                clips = answer_supervised(method, material, cell)
                yield cell, Outcome(trained=trained, clips=clips)
        for cell in (cell for cell in cells if cell.shots and cell.is_sequence):
            takes = []
            for episode, draw in enumerate(cell.draws):
                recognizer = self._recognizer(method)
                recognizer.add_examples(
                    material.support(material.plan.items[i] for i in draw.support)
                )
                takes += answer_takes(recognizer, material, cell, episode)
            yield cell, Outcome(trained=trained, takes=takes)

    def _recognizer(self, method: Method) -> Recognizer:
        plan = self.material.plan
        preprocessing = self.material.contender.preprocessing
        return Recognizer(method, preprocessing, plan.grammar, plan.request.idle)

    @cached_property
    def _training_examples(self) -> Sequence[Example]:
        recognizer = self._recognizer(self.material.contender.create())
        return recognizer.for_method(self.material.source(self._source))

    @property
    def _source(self) -> Sequence[int]:
        return self.cells[0].fold.training

    @cached_property
    def _store(self) -> Store:
        return Store(is_on=self.material.contender.identity is not None)

    @cached_property
    def _training_key(self) -> str:
        contender, request = self.material.contender, self.material.plan.request
        return Store.key(
            [contender.identity, contender.preset, contender.inputs],
            [request.steps, request.minutes, request.seed, request.device],
            request.trains and digest_examples(self._training_examples),
        )

    @cached_property
    def _testing_key(self) -> str:
        plan = self.material.plan
        request = plan.request
        return Store.key(
            [self._training_key, self._source, self.material.digest],
            [take.path for take in plan.takes] if plan.scores_sequences else None,
            [request.pieces, request.piece_s, request.splice, request.inner_seams, request.idle],
            plan.grammar and plan.grammar.to_json(),
        )

    def _cell_key(self, cell: Cell) -> str:
        draws = digest_arrays(("", part) for d in cell.draws for part in (d.support, d.query))
        return Store.key(self._testing_key, cell.is_sequence, cell.seed, cell.classes, draws)
