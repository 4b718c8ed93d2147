"""The object that users hold: a model that learns from their files and names what is in them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from radarmotion._runtime.files import PathLike
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import require_idle_among, resting_classes
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import Timeline
from radarmotion.data import lengths
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing
from radarmotion.dsp.scene import Scene
from radarmotion.events.decoding import Decoding
from radarmotion.events.grammar import Grammar
from radarmotion.model import adapting, classifying, example_checks, registry, support
from radarmotion.model.classifying import Answer
from radarmotion.model.detector import Detector
from radarmotion.model.device import on_device
from radarmotion.model.file import HASH_DIGITS
from radarmotion.model.loader import ClipLoader, as_list, as_takes
from radarmotion.model.method import Episode, Method, Scores, Training
from radarmotion.model.saving import SavableModel
from radarmotion.model.session import MapSession, Session
from radarmotion.model.swapping import SwappingDetector
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source
from radarmotion.waveform import Waveform

KEPT_TRAINING_TAKES = 40
"""For each class. They stand as its examples until the user enrols others."""
KEPT_WITHOUT_ENROLLING = 5
"""By a method that cannot enrol, which needs only their lengths and strengths."""


class Recognizer(SavableModel):
    """Names the motion in a clip, and finds motions in a recording.

    >>> recognizer = Recognizer.enroll("examples/")
    >>> for event in recognizer.recognize("take.bin"):
    ...     print(event.start_s, event.end_s, event.label)
    """

    def __repr__(self) -> str:
        inputs = ", ".join(self.method.inputs)
        return f"<Recognizer: {self.method.name} on {inputs}; classes {self.classes}>"

    def _repr_html_(self) -> str:
        counts = support.count_examples(self.examples)
        rows = [(c + " (idle)" * (c in self.idle), counts[c]) for c in self.classes]
        caption = f"Recognizer: {self.method.name} on {', '.join(self.method.inputs)}"
        return html_table(caption, ("class", "examples"), rows)

    @property
    def loader(self) -> ClipLoader:
        return ClipLoader(self.preprocessing, self.scene)

    # Making one

    @classmethod
    def blank(cls, samples: Any) -> Self:
        """The default method with no classes yet.

        Args:
            samples: A source, or a list of them, like those that it will be given.
        """
        opened = [open_source(sample) for sample in as_list(samples, "source")]
        method = registry.create_method("default", opened[0].kinds)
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
        background: Any = None,
        scene: Scene | None = None,
    ) -> Self:
        """Learn motions from a few examples each, with no training run.

        Args:
            data: A `Dataset`, an index, or a folder with one subfolder a class.
            base: A model, or its file, whose classes the examples add to or extend.
            method: One of your own, as `MODULE:CLASS`, that needs no training.
            inputs: The kinds of map to read. By default, the best that the data offers.
            grammar: The legal orders of motions, which the model keeps.
            idle: Classes to learn, but never report in a stream.
            remove: Classes of `base` to forget first.
            background: Takes of what else goes on in the room, as for `add_background`.
            scene: Where to look in the room, for raw recordings. The model keeps it.
        """
        if remove and base is None:
            raise ModelError("`remove=` drops a class of a base model. Name that with `base=`.")
        dataset = Dataset.of(data)
        recognizer = cls.start(dataset, method, base, None, inputs, grammar, idle, scene)
        if base is None and recognizer.method.needs_training:
            raise ModelError(
                f"{method} must be trained before it can enrol. Use `train` with this method, and "
                "then give that model to `enroll` as `base=`."
            )
        lengths.require_enrollable(dataset, recognizer.method.inputs)
        for label in _names(remove):
            recognizer._forget(label, is_replaced=label in dataset.classes)
        examples = recognizer.load_examples(dataset)
        recognizer._require_motion(examples)
        recognizer.add_examples(examples)
        recognizer._require_classes()
        if background is not None:
            recognizer.add_background(background)
        recognizer._report_misfits()
        recognizer._history.clear()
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
        until_plateau: bool = False,
        seed: int = 0,
        device: str = "auto",
        batches: int = 1,
        checkpoint: PathLike | None = None,
        scene: Scene | None = None,
    ) -> Self:
        """Train a method on many takes. Its classes become theirs.

        Args:
            data: A `Dataset`, an index, or a folder with one subfolder a class.
            method: A method's name, or your own as `MODULE:CLASS`.
            base: A model, or its file, to fine-tune.
            preset: `small` or `paper`, for the papers' methods.
            inputs: The kinds of map to read. By default, the best that the data offers.
            grammar: The legal orders of motions, which the model keeps.
            idle: Classes to learn, but never report in a stream.
            steps: The most steps. With no limit given, the method's usual number.
            minutes: The most time.
            until_plateau: Whether the papers' methods hold a fifth of the takes back, and stop
                once their loss on those no longer falls.
            seed: The same seed and steps give the same model.
            device: `auto`, `cpu`, `cuda`, `cuda:N`, `mps` or `xpu`.
            batches: How many batches a step averages.
            checkpoint: A file from which a stopped run resumes.
            scene: Where to look in the room, for raw recordings. The model keeps it.
        """
        dataset = Dataset.of(data)
        training = Training(
            steps=steps,
            minutes=minutes,
            until_plateau=until_plateau,
            seed=seed,
            device=device,
            batches=batches,
            checkpoint=Path(checkpoint) if checkpoint else None,
        )
        with on_device(device):
            recognizer = cls.start(dataset, method, base, preset, inputs, grammar, idle, scene)
            if steps != 0:
                registry.require_trainable(type(recognizer.method), "Training")
            examples = recognizer.load_examples(dataset)
            example_checks.require_enough_to_train(examples)
            recognizer.fit(examples, training)
            recognizer.adopt(examples, seed)
        recognizer.trained_on |= {whole[:HASH_DIGITS] for whole in dataset.fingerprints()}
        return recognizer

    @classmethod
    def start(
        cls,
        dataset: Dataset,
        method: str | type[Method] | None = None,
        base: "Recognizer | PathLike | None" = None,
        preset: str | None = None,
        inputs: Sequence[str] = (),
        grammar: Grammar | PathLike | None = None,
        idle: Iterable[str] = (),
        scene: Scene | None = None,
    ) -> Self:
        """A copy of `base`, or a new model that suits the data's axes. It learns nothing yet."""
        dataset.require_sound()
        kinds = tuple(map(Kind, _names(inputs)))
        if base is None:
            created = registry.create_method(method or "default", dataset.kinds, preset, kinds)
            recognizer = cls(created, fit_preprocessing(dataset, created.grid))
        else:
            name = registry.method_name(method) if isinstance(method, type) else method
            loaded = copy.deepcopy(base) if isinstance(base, Recognizer) else cls.load(base, name)
            recognizer = cast(Self, loaded)
            registry.require_unchanged(recognizer.method, name, preset, kinds)
        recognizer.grammar = _as_grammar(grammar) or recognizer.grammar
        recognizer.scene = recognizer.loader.in_scene(scene, dataset).scene
        resting = sorted(resting_classes([*recognizer.examples, *dataset]))
        recognizer.idle = tuple(dict.fromkeys([*recognizer.idle, *_names(idle), *resting]))
        known = [*recognizer.classes, *dataset.classes]
        require_idle_among(recognizer.idle, known)
        if recognizer.grammar:
            recognizer.grammar.require_classes(known)
        return recognizer

    # Learning

    def load_examples(self, dataset: Dataset) -> list[Example]:
        """The takes of a data set, as this model sees them."""
        return self.loader.examples(dataset)

    def fit(self, examples: Sequence[Example], training: Training) -> None:
        """Train the method. `adopt` or `add_examples` then gives the model its support set."""
        moving = support.drop_static(examples, self.idle)
        self.method.train(classifying.for_method(self.method, moving, self.idle), training)
        self._trims_idle = True

    def adopt(self, examples: Sequence[Example], seed: int = 0) -> None:
        """Take the classes of the training takes, and keep some of each as its examples."""
        most = KEPT_TRAINING_TAKES if self.method.can_enroll else KEPT_WITHOUT_ENROLLING
        moving = support.drop_static(examples, self.idle)
        kept = support.sample_per_class(moving, most, np.random.default_rng(seed))
        self.examples = support.named_apart([*map(support.as_stored, kept)])
        if self.method.can_enroll:
            self._enroll(self.examples)
        self._from_training, self.thresholds = set(self.classes), {}
        self._history.clear()

    def add(
        self,
        label: str,
        sources: Any,
        config: Any = None,
        *,
        between_s: tuple[float, float] | None = None,
        name: str | None = None,
        track: int | None = None,
    ) -> None:
        """Add a class, or extend one.

        Args:
            label: The name of the class, or `unknown` to correct a false event.
            sources: A take of it, or a list of takes.
            config: The radar's config, for raw recordings that have none beside them.
            between_s: The start and the end of the motion, in a take that holds more.
            name: What `example_names` calls it, in place of the take's name.
            track: Who performs, if several people are in view. By default, the likeliest.
        """
        example_checks.require_good_names([label], self.classes)
        takes = as_list(sources, f"take of {label!r}")
        examples = [self.loader.example(label, take, config, between_s, track) for take in takes]
        examples = [replace(example, name=name or example.name) for example in examples]
        self._require_motion(examples)
        self.add_examples(examples)

    def add_background(self, sources: Any, config: Any = None) -> None:
        """Learn what else goes on in this room, so that it gives fewer false events.

        Args:
            sources: A take with no labels, of up to an hour, a list of takes, or a `Dataset`.
                Where it plainly shows an enrolled class, that stretch does not count.
            config: The radar's config, for raw recordings that have none beside them.
        """
        self._require_classes()
        if not self.method.learns_background:
            raise ModelError(f"{self.method.name} learns no background. Use the default method.")
        takes = support.distinct([*map(support.as_stored, self.loader.background(sources, config))])
        # A take that is an example already keeps its labels.
        new = support.new_among(takes, self.examples).values()
        self._change(examples=[*self.examples, *new])

    def _require_motion(self, examples: Sequence[Example]) -> None:
        max_m_s = self.preprocessing.max_velocity_m_s
        example_checks.require_motion(examples, self.classes, self.idle, max_m_s)

    # Answering

    def classify(
        self,
        *views: Any,
        config: Any = None,
        closed_set: bool = False,
        scene: Scene | None = None,
        track: int | None = None,
    ) -> Answer:
        """Name the one motion in a take.

        Args:
            *views: A source, or one for each of several radars that saw the same motion.
            config: The radar's config, for raw recordings that have none beside them.
            closed_set: Whether always to name a class, and never `unknown`.
            scene: Where to look in the room, in place of what the model keeps.
            track: Who performs, if several people are in view. By default, the likeliest.
        """
        self._require_classes()
        clips = [self.loader.clip(view, config, scene, track) for view in as_list(views, "source")]
        return classifying.answer(self.predict(clips), closed_set)

    @one_blas_thread()
    def predict(self, clips: Sequence[Clip]) -> Scores:
        """The scores from which `classify` makes its answer, for many clips at once."""
        clips = [*map(classifying.trimmed, clips)] if self._trims_idle else clips
        return classifying.predict(self.method, self.examples, clips)

    def embed(self, sources: Any, config: Any = None) -> Floats:
        """An array with a row of unit length for each source. Alike motions have a high cosine.

        Args:
            sources: A take of one motion, a list of takes, a folder or a `Dataset`.
            config: The radar's config, for raw recordings that have none beside them.
        """
        clips = (take.clip for take in self.loader.unlabelled(sources, config))
        return self.method.embeddings([*map(classifying.trimmed, clips)])

    def adapt(self, sources: Any, even_classes: bool = False, config: Any = None) -> dict[str, str]:
        """Learn a new person's way of doing the classes, from takes that have no labels.

        The takes that it is surest of become examples, up to six a class. `undo` takes them back.

        Args:
            sources: A list of that person's takes, of one motion each, a folder or a `Dataset`.
            even_classes: Whether every take shows one of the classes, and each about equally
                often. That helps much where it is true, and harms where it is not.
            config: The radar's config, for raw recordings that have none beside them.

        Returns:
            The name of each new example, with the class that was guessed.
        """
        takes = list(self._new_takes(sources, config).values())
        takes, scores = adapting.eligible(
            takes, self.predict([t.clip for t in takes]), even_classes
        )
        clips, trial = [take.clip for take in takes], copy.deepcopy(self)

        def rescore(guesses: list[Example]) -> Scores:
            trial._enroll(support.extended(self.examples, guesses, self.idle))
            return trial.predict(clips)

        guesses = adapting.self_train(takes, scores, self.embed(clips), rescore, even_classes)
        before = set(self.examples)
        self._change(examples=support.extended(self.examples, guesses, self.idle))
        return {e.name: e.labels[0] for e in self.examples if e not in before}

    def worth_labelling(self, sources: Any, count: int, config: Any = None) -> list[int]:
        """The places of the takes whose labels would teach it most, the best first.

        Args:
            sources: A list of takes, of one motion each, or a `Dataset`.
            count: How many to choose.
            config: The radar's config, for raw recordings that have none beside them.
        """
        if count < 1:
            raise DataError(f"Expected a count of at least 1, but found {count}.")
        takes = self._new_takes(sources, config)
        clips, places = [take.clip for take in takes.values()], list(takes)
        alike = adapting.similarities(self.embed(clips))
        chosen = adapting.most_informative(self.predict(clips).logits, alike, count)
        return [places[i] for i in chosen]

    def _new_takes(self, sources: Any, config: Any) -> dict[int, Example]:
        """By their places. An example is left out, so that no guess replaces a known label."""
        self._require_classes()
        sources = as_takes(sources, config)
        if len(sources) > adapting.MAX_TAKES:
            raise DataError(
                f"Expected at most {adapting.MAX_TAKES:,} takes, but found {len(sources):,}."
            )
        if not (new := support.new_among(self.loader.unlabelled(sources, config), self.examples)):
            raise DataError("Expected new takes, but each is an example of the model already.")
        adapting.require_single_motions(new.values(), self.examples)
        return new

    def predict_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        """What `predict` gives for each episode's queries, with only its support set enrolled."""
        return classifying.predict_episodes(self.method, examples, episodes, self.idle)

    def scene_with(self, scene: Scene | None) -> Scene:
        """`scene`, with whatever it leaves open as the model keeps it."""
        return scene.over(self.scene) if scene else self.scene

    def open(self, source: Any, config: Any = None, scene: Scene | None = None) -> Source:
        """A take, seen through `scene` and whatever else the model knows of its room."""
        return self.loader.open(source, config, scene)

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

        Times count from the source's first step, also in a slice of a longer array.

        Args:
            source: A path, a `Recording` or a map.
            config: The radar's config, for a raw recording that has none beside it.
            scene: Where to look in the room, in place of what the model keeps.
            causal: Whether to decide each event within a fixed lag, as live recognition does.
            grammar: The legal orders of motions, in place of the model's own.
            thresholds: For any class, the lowest score at which its events are reported.
            report_unknown: Whether to report motion that was not enrolled, too.
        """
        rules = _as_grammar(grammar) or self.grammar
        new_detector = partial(self._detector, causal, rules, thresholds, report_unknown)
        if isinstance(source, Clip):
            detector = new_detector()
            found = Timeline((*detector.push(source), *detector.finish()), detector.duration_s)
        else:
            take, zones = self.open(source, config, scene), self.scene_with(scene).zones
            session = MapSession(partial(self.preprocessing.stream_for, take), new_detector, zones)
            found = session.timeline(take.tracks(self.method.inputs))
        return replace(found, violations=rules.check(found, found.gaps) if rules else ())

    def follow(
        self,
        waveform: Waveform,
        *,
        points: bool = False,
        scene: Scene | None = None,
        causal: bool = True,
        grammar: Grammar | PathLike | None = None,
        thresholds: Mapping[str, float] | None = None,
        report_unknown: bool = False,
        latest: "Callable[[], Recognizer] | None" = None,
    ) -> Session:
        """A session to push frames into as they arrive. Its options are those of `recognize`.

        Args:
            waveform: That of the frames.
            points: Whether they are a board's `Points`, and not raw samples.
            latest: Gives the model to go on with, which may become an edited copy of this one.
        """
        from radarmotion.dsp.tracking.raw import FrameTracks
        from radarmotion.dsp.tracking.stream import board_tracks

        given = _as_grammar(grammar)

        def create(model: Recognizer) -> Detector | None:
            # The rules and thresholds that were given may name a class that is gone by now.
            known = model.classes
            rules = given if model is self else given and given.among(known)
            least = {k: v for k, v in (thresholds or {}).items() if model is self or k in known}
            options = causal, rules or model.grammar, least, report_unknown
            return model._detector(*options) if known else None

        new_detector = partial(SwappingDetector, latest or (lambda: self), create)
        kinds = tuple(dict.fromkeys([*self.method.inputs, Kind.MICRO_DOPPLER]))
        kept = replace(self.scene, empty_room=None) if points else self.scene
        scene = (scene or Scene()).over(kept)
        tracks = (board_tracks if points else FrameTracks)(waveform, kinds, scene)
        new_preprocessor = partial(self.preprocessing.stream, tracks.axes, "the radar")
        return Session(waveform, tracks, MapSession(new_preprocessor, new_detector, scene.zones))

    def _detector(
        self,
        causal: bool,
        grammar: Grammar | None,
        thresholds: Mapping[str, float] | None,
        report_unknown: bool,
    ) -> Detector:
        self._require_classes()
        if self.preprocessing.time_step_s is None:
            raise ModelError(
                "Events need seconds, but this model's examples had no time scale. Put "
                "`time_step_s` or `duration_s` in an axes.json beside them, and enrol again."
            )
        if grammar:
            grammar.require_classes(self.classes)
        decoding = Decoding(
            idle=self.idle,
            causal=causal,
            grammar=grammar,
            thresholds=self.thresholds_in_force(thresholds),
            report_unknown=report_unknown,
        )
        return Detector(self.method, self.examples, self.preprocessing.time_step_s, decoding)

    def _require_classes(self) -> None:
        if not self.classes:
            raise ModelError("This model has no classes yet. Enrol some examples first.")


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _as_grammar(grammar: Grammar | PathLike | None) -> Grammar | None:
    return grammar if grammar is None or isinstance(grammar, Grammar) else Grammar.load(grammar)
