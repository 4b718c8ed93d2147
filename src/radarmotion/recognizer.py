"""The object that users hold: a model that learns from their files and names what is in them."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from scipy.special import softmax

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.errors import DataError, ModelError, suggest
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import UNKNOWN, Event, Timeline
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.dsp.scene import Scene
from radarmotion.events.grammar import Grammar
from radarmotion.model import support
from radarmotion.model.detector import Detector
from radarmotion.model.device import on_device
from radarmotion.model.file import HASH_DIGITS
from radarmotion.model.method import Training
from radarmotion.model.model import Model
from radarmotion.model.registry import create_method, method_name, require_same_method
from radarmotion.model.session import MapSession, Session
from radarmotion.sources.readers import open_source
from radarmotion.waveform import Waveform

MAX_CLIP_S = 300.0


@dataclass(frozen=True)
class Answer:
    """What a clip shows."""

    label: str
    """`best_label`, or `unknown` if the clip is like none of the classes."""
    best_label: str
    score: float
    """The probability that `best_label` is right."""


class Recognizer(Model):
    """Names the motion in a clip, and finds motions in a recording.

    >>> recognizer = Recognizer.enroll("examples/")
    >>> for event in recognizer.recognize("take.bin"):
    ...     print(event.start_s, event.end_s, event.label)
    """

    @classmethod
    def blank(cls, samples: Any) -> Self:
        """The default method with no classes yet, for samples like these."""
        opened = [open_source(sample) for sample in _several(samples, "sample")]
        method = create_method("default", opened[0].kinds)
        return cls(method, method.grid.fit(opened))

    @classmethod
    def enroll(
        cls,
        data: Dataset | PathLike,
        base: "Recognizer | PathLike | None" = None,
        *,
        method: str | None = None,
        inputs: Sequence[str] = (),
        grammar: Grammar | PathLike | None = None,
        idle: Iterable[str] = (),
        remove: Iterable[str] = (),
    ) -> Self:
        """Learn the classes in `data` from a few examples each, with no training run.

        With `base`, they are added to that model's classes, less those in `remove`. Without it,
        `method` may name another method that needs no training.
        """
        if remove and base is None:
            raise ModelError("--remove drops a class of a base model. Name that with --base.")
        dataset = _as_dataset(data)
        recognizer = cls._start(dataset, base, method, None, inputs, grammar, idle)
        if base is None and recognizer.method.needs_training:
            raise ModelError(
                f"{method} must be trained before it can enrol. Use `train` with this method, and "
                "then give that model to `enroll` as --base."
            )
        for label in _names(remove):
            recognizer.remove(label)
        recognizer.add_examples(load_examples(dataset, recognizer.preprocessing))
        return recognizer

    @classmethod
    def train(
        cls,
        data: Dataset | PathLike,
        method: str | None = None,
        *,
        base: "Recognizer | PathLike | None" = None,
        preset: str | None = None,
        inputs: Sequence[str] = (),
        grammar: Grammar | PathLike | None = None,
        idle: Iterable[str] = (),
        steps: int | None = None,
        minutes: float | None = None,
        seed: int = 0,
        device: str = "auto",
        batches: int = 1,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train a method on `data`, or fine-tune `base`. The classes become those of `data`."""
        dataset = _as_dataset(data)
        with on_device(device):
            recognizer = cls._start(dataset, base, method, preset, inputs, grammar, idle)
        examples = load_examples(dataset, recognizer.preprocessing)
        support.require_enough_to_train(examples)
        resume_from = Path(checkpoint) if checkpoint else None
        training = Training(
            steps=steps,
            minutes=minutes,
            seed=seed,
            device=device,
            batches=batches,
            checkpoint=resume_from,
        )
        with on_device(device):
            recognizer.fit(examples, training)
        recognizer.trained_on |= {whole[:HASH_DIGITS] for whole in dataset.fingerprints()}
        return recognizer

    @classmethod
    def _start(
        cls,
        dataset: Dataset,
        base: "Recognizer | PathLike | None",
        name: str | None,
        preset: str | None,
        inputs: Sequence[str],
        grammar: Grammar | PathLike | None,
        idle: Iterable[str],
    ) -> Self:
        dataset.require_sound()
        kinds = tuple(map(Kind, _names(inputs)))
        if base is None:
            method = create_method(name or "default", dataset.kinds, preset, kinds)
            recognizer = cls(method, fit_preprocessing(dataset, method.grid))
        else:
            loaded = copy.deepcopy(base) if isinstance(base, Recognizer) else cls.load(base, name)
            recognizer = cast(Self, loaded)
            recognizer._require_same(name, preset, kinds)
        recognizer.grammar = _as_grammar(grammar) or recognizer.grammar
        recognizer.idle = tuple(dict.fromkeys([*recognizer.idle, *_names(idle)]))
        known = [*recognizer.classes, *dataset.classes]
        for label in recognizer.idle:
            if label not in known:
                raise DataError(f"There is no class {label!r} to be idle. {suggest(label, known)}")
        if recognizer.grammar:
            recognizer.grammar.require_classes(known)
        return recognizer

    def _require_same(self, name: str | None, preset: str | None, inputs: tuple[Kind, ...]) -> None:
        own = self.method
        require_same_method(method_name(own), name)
        if (preset or own.preset, inputs or own.inputs) != (own.preset, own.inputs):
            raise ModelError(
                f"The base model has the preset {own.preset} and reads {', '.join(own.inputs)}, "
                "which cannot change. Leave out --preset and --input, or --base."
            )

    def add(self, label: str, sources: Any, config: Any = None) -> None:
        """Add a class, or extend one, with a take of it or a list of takes."""
        support.require_good_names([label], self.classes)
        takes = _several(sources, f"take of {label!r}")
        self.add_examples([Example(self._clip(take, config), label) for take in takes])

    @one_blas_thread()
    def classify(self, *views: Any, config: Any = None, closed_set: bool = False) -> Answer:
        """Name the one motion in a sample, or in views of it from several radars."""
        self._require_classes()
        scores = self.method.predict(
            [self._clip(view, config) for view in _several(views, "sample")]
        )
        probabilities = softmax(scores.logits.mean(axis=0))
        best = self.classes[int(probabilities.argmax())]
        known = 1.0 if closed_set or scores.open_set_score is None else scores.open_set_score.mean()
        return Answer(best if known >= 0.5 else UNKNOWN, best, float(probabilities.max() * known))

    def _clip(self, source: Any, config: Any) -> Clip:
        if isinstance(source, Clip):
            return source
        sample = open_source(source, config)
        for kind in set(self.method.inputs) & set(sample.kinds):
            duration_s = sample.steps(kind) * (sample.axes(kind).time_step_s or 0.0)
            if duration_s > MAX_CLIP_S:
                raise DataError(
                    f"Expected one motion of at most {MAX_CLIP_S:.0f} s, but {sample.name} "
                    f"lasts {duration_s:.0f} s. Find the motions in it with `recognize`."
                )
        return self.preprocessing.clip(sample)

    @one_blas_thread()
    def recognize(
        self,
        source: Any,
        *,
        config: Any = None,
        scene: Scene | None = None,
        causal: bool = False,
        grammar: Grammar | PathLike | None = None,
        thresholds: Mapping[str, float] | None = None,
        report_unknown: bool = False,
    ) -> Timeline:
        """The motions in a recording of any length, and the grammar's verdict on them.

        `causal` decides each event within a fixed lag, as live recognition does. `thresholds`
        holds the lowest score at which an event of a class is reported.
        """
        rules = _as_grammar(grammar) or self.grammar
        detector = self._detector(causal, rules, thresholds, report_unknown)
        events: list[Event] = []
        if isinstance(source, Clip):
            events += detector.push(source) + detector.finish()
        else:
            sample = open_source(source, config, scene or Scene())
            session = MapSession(self.preprocessing.stream_for(sample), detector)
            for maps in sample.blocks(self.method.inputs):
                events += session.push(maps).events
            events += session.finish().events
        return Timeline(tuple(events), detector.duration_s, rules.check(events) if rules else ())

    def follow(
        self,
        waveform: Waveform,
        *,
        scene: Scene | None = None,
        causal: bool = True,
        grammar: Grammar | PathLike | None = None,
        thresholds: Mapping[str, float] | None = None,
        report_unknown: bool = False,
    ) -> Session:
        """A session to push frames into as they arrive. Its options are those of `recognize`."""
        from radarmotion.dsp.stream import MapStream

        rules = _as_grammar(grammar) or self.grammar
        detector = (
            self._detector(causal, rules, thresholds, report_unknown) if self.classes else None
        )
        kinds = tuple(dict.fromkeys([*self.method.inputs, Kind.MICRO_DOPPLER]))
        maps = MapStream(waveform, kinds, scene or Scene())
        preprocessor = self.preprocessing.stream(maps.axes, "the radar")
        return Session(maps, MapSession(preprocessor, detector))

    def _detector(
        self,
        causal: bool,
        grammar: Grammar | None,
        thresholds: Mapping[str, float] | None,
        report_unknown: bool,
    ) -> Detector:
        self._require_classes()
        step_s = self.preprocessing.time_step_s
        if step_s is None:
            raise ModelError(
                "Events need seconds, but this model's examples had no time scale. Put "
                "`time_step_s` or `duration_s` in an axes.json beside them, and enrol again."
            )
        if grammar:
            grammar.require_classes(self.classes)
        return Detector(
            self.method,
            self.examples,
            step_s,
            idle=self.idle,
            causal=causal,
            grammar=grammar,
            thresholds=thresholds,
            report_unknown=report_unknown,
        )

    def _require_classes(self) -> None:
        if not self.classes:
            raise ModelError("This model has no classes yet. Enrol some examples first.")


def _several(sources: Any, what: str) -> list[Any]:
    """One sample, or any collection of them. Arrays and paths can be iterated, but are one."""
    is_one = isinstance(sources, str) or hasattr(sources, "shape")
    several = [sources] if is_one or not isinstance(sources, Iterable) else list(sources)
    if not several:
        raise DataError(f"Expected at least one {what}, but found none.")
    return several


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _as_dataset(data: Dataset | PathLike) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset.open(data)


def _as_grammar(grammar: Grammar | PathLike | None) -> Grammar | None:
    return grammar if grammar is None or isinstance(grammar, Grammar) else Grammar.load(grammar)
