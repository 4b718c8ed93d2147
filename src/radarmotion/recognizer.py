"""The object that users hold: a model that learns from their files and names what is in them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from radarmotion._runtime.file_kinds import MODEL
from radarmotion._runtime.files import PathLike, check_output
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import is_unknown, resting_classes
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example, require_time_scale
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import UNKNOWN, Event, Interval, Timeline
from radarmotion.data import lengths
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.loading import fit_preprocessing, load_examples, require_raw
from radarmotion.dsp.scene import Scene
from radarmotion.events.decoding import Decoding
from radarmotion.events.grammar import Grammar
from radarmotion.model import adapting, classifying, registry, support
from radarmotion.model.classifying import Answer
from radarmotion.model.detector import Detector
from radarmotion.model.device import on_device, require_pytorch
from radarmotion.model.editing import EditableModel
from radarmotion.model.file import HASH_DIGITS, Header, ModelFile, read_model, write_model
from radarmotion.model.method import Episode, Method, Scores, State, Training
from radarmotion.model.onnx_file import is_onnx
from radarmotion.model.session import MapSession, Session
from radarmotion.model.swapping import SwappingDetector
from radarmotion.preprocess.performer import performer
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.preprocess.stretches import cut, cut_with_context
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source
from radarmotion.waveform import Waveform

KEPT_TRAINING_TAKES = 40
"""For each class. They stand as its examples until the user enrols others."""


class Recognizer(EditableModel):
    """Names the motion in a clip, and finds motions in a recording.

    >>> recognizer = Recognizer.enroll("examples/")
    >>> for event in recognizer.recognize("take.bin"):
    ...     print(event.start_s, event.end_s, event.label)
    """

    def __init__(
        self,
        method: Method,
        preprocessing: Preprocessing,
        grammar: Grammar | None = None,
        idle: Iterable[str] = (),
        scene: Scene | None = None,
    ) -> None:
        super().__init__(method, grammar, idle)
        self.preprocessing, self.scene = preprocessing, scene or Scene()
        self.trained_on: set[str] = set()

    def __repr__(self) -> str:
        inputs = ", ".join(self.method.inputs)
        return f"<Recognizer: {self.method.name} on {inputs}; classes {self.classes}>"

    def _repr_html_(self) -> str:
        counts = support.count_examples(self.examples)
        rows = [(c + " (idle)" * (c in self.idle), counts[c]) for c in self.classes]
        caption = f"Recognizer: {self.method.name} on {', '.join(self.method.inputs)}"
        return html_table(caption, ("class", "examples"), rows)

    # Making one

    @classmethod
    def blank(cls, samples: Any) -> Self:
        """The default method with no classes yet.

        Args:
            samples: A source, or a list of them, like those that it will be given.
        """
        opened = [open_source(sample) for sample in _several(samples, "source")]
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
        max_m_s = recognizer.preprocessing.max_velocity_m_s
        support.require_motion(examples, recognizer.classes, recognizer.idle, max_m_s)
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
            if steps != 0 and recognizer.method.name == "default":
                require_pytorch("Training")
            examples = recognizer.load_examples(dataset)
            support.require_enough_to_train(examples)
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
        if scene and scene != Scene():
            require_raw(dataset, scene)
            recognizer.scene = scene.over(recognizer.scene)
        resting = sorted(resting_classes([*recognizer.examples, *dataset]))
        recognizer.idle = tuple(dict.fromkeys([*recognizer.idle, *_names(idle), *resting]))
        known = [*recognizer.classes, *dataset.classes]
        support.require_idle_among(recognizer.idle, known)
        if recognizer.grammar:
            recognizer.grammar.require_classes(known)
        return recognizer

    # Learning

    def load_examples(self, dataset: Dataset) -> list[Example]:
        """The takes of a data set, as this model sees them."""
        return load_examples(dataset.in_scene(self.scene), self.preprocessing)

    def fit(self, examples: Sequence[Example], training: Training) -> None:
        """Train the method. `adopt` or `add_examples` then gives the model its support set."""
        moving = support.drop_static(examples, self.idle)
        self.method.train(classifying.for_method(self.method, moving, self.idle), training)
        self._trims_idle = True

    def adopt(self, examples: Sequence[Example], seed: int = 0) -> None:
        """Take the classes of the training takes, and keep some of each as its examples."""
        most = KEPT_TRAINING_TAKES if self.method.can_enroll else 5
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
        support.require_good_names([label], self.classes)
        examples = []
        for take in _several(sources, f"take of {label!r}"):
            own = Path(take).name if isinstance(take, str | Path) else f"{label} from memory"
            if between_s:
                example = self._stretch(label, take, config, *between_s, track)
                own += f" {between_s[0]:g}-{between_s[1]:g} s"
            else:
                example = Example(self._clip(take, config, track=track), label)
            examples.append(replace(example, name=name or own))
        support.require_motion(
            examples, self.classes, self.idle, self.preprocessing.max_velocity_m_s
        )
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
        require_time_scale(self.preprocessing.time_step_s, "A background needs")
        takes, known = [], set(map(support.content_hash, self.examples))
        for take in _several(sources, "take of the background"):
            source, own = (take.path, take.config) if isinstance(take, Entry) else (take, None)
            name = Path(source).name if isinstance(source, str | Path) else "background"
            for clip in self._everyone(source, own or config):
                takes.append(support.as_stored(Example(clip, events=(), name=name)))
        # A take that is an example already keeps its labels.
        new = [take for take in support.distinct(takes) if support.content_hash(take) not in known]
        self._change(examples=[*self.examples, *new])

    def _everyone(self, source: Any, config: Any) -> list[Clip]:
        if isinstance(source, Clip):
            return [source]
        take = self.open(source, config)
        lengths.LONG_TAKE.require(take, self.method.inputs)
        return [seen.clip for seen in self.preprocessing.tracks(take).values()]

    def _stretch(
        self, label: str, source: Any, config: Any, start_s: float, end_s: float, track: int | None
    ) -> Example:
        require_time_scale(self.preprocessing.time_step_s, "A stretch of a take needs")
        if isinstance(source, Clip):
            timed = [(0.0, source)]
        else:
            take, marked = self.open(source, config), Event(start_s, end_s, UNKNOWN)
            tracks = self.preprocessing.tracks(take, Interval(start_s - 2, end_s + 2))
            seen = [performer(take.name, tracks, [marked], track)[0]] if tracks else []
            timed = [(each.start_s, each.clip) for each in seen]
        own = cut(timed, start_s, end_s)
        if not is_unknown(label):
            return Example(own, label)
        # Cut out alone, a false event would look unlike itself in the stream, and so return.
        clip, lead_s = cut_with_context(timed, start_s, end_s)
        return Example(clip, label, (Event(lead_s, lead_s + own.duration_s, label),))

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
        clips = [self._clip(view, config, scene, track) for view in _several(views, "source")]
        return classifying.answer(self.predict(clips), closed_set)

    @one_blas_thread()
    def predict(self, clips: Sequence[Clip]) -> Scores:
        """The scores from which `classify` makes its answer, for many clips at once."""
        clips = [*map(classifying.trimmed, clips)] if self._trims_idle else clips
        return classifying.predict(self.method, self.examples, clips)

    def embed(self, sources: Any, config: Any = None) -> Floats:
        """An array with a row of unit length for each source. Alike motions have a high cosine.

        Args:
            sources: A take of one motion, or a list of takes, or a `Dataset`.
            config: The radar's config, for raw recordings that have none beside them.
        """
        clips = (take.clip for take in self._unlabelled(sources, config))
        return self.method.embeddings([*map(classifying.trimmed, clips)])

    def adapt(self, sources: Any, even_classes: bool = False, config: Any = None) -> dict[str, str]:
        """Learn a new person's way of doing the classes, from takes that have no labels.

        The takes that it is surest of become examples, up to six a class. `undo` takes them back.

        Args:
            sources: A list of that person's takes, of one motion each, or a `Dataset`.
            even_classes: Whether every take shows one of the classes, and each about equally
                often. That helps much where it is true, and harms where it is not.
            config: The radar's config, for raw recordings that have none beside them.

        Returns:
            The name of each new example, with the class that was guessed.
        """
        takes, _ = self._new_takes(sources, config)
        scores = self.predict([take.clip for take in takes])
        if even_classes and len(takes) < len(self.classes):
            raise DataError(
                f"{len(takes)} takes cannot show {len(self.classes)} classes equally often. Give "
                "more, or leave out `even_classes=`."
            )
        if not even_classes and scores.open_set_score is not None:
            is_known = scores.open_set_score >= classifying.MIN_OPEN_SET_SCORE
            takes = [*compress(takes, is_known)]
            scores = replace(scores, logits=scores.logits[is_known])
        if not takes:
            raise DataError("No take is like any of the classes. Label a few, and enrol them.")
        clips, trial = [take.clip for take in takes], copy.deepcopy(self)
        alike = adapting.similarities(self.embed(clips))
        for number, most in enumerate(adapting.GUESSES_A_CLASS, 1):
            guesses = [
                replace(takes[i], label=scores.classes[column], name=f"{takes[i].name} (guessed)")
                for i, column in adapting.guess(scores.logits, alike, most, even_classes).items()
            ]
            examples = support.extended(self.examples, guesses, self.idle)
            if number < len(adapting.GUESSES_A_CLASS):
                trial._enroll(examples)
                scores = trial.predict(clips)
        before = set(self.examples)
        self._change(examples=examples)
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
        takes, places = self._new_takes(sources, config)
        clips = [take.clip for take in takes]
        alike = adapting.similarities(self.embed(clips))
        return [
            places[i] for i in adapting.most_informative(self.predict(clips).logits, alike, count)
        ]

    def _new_takes(self, sources: Any, config: Any) -> tuple[list[Example], list[int]]:
        """With their places. An example is left out, so that no guess replaces a known label."""
        self._require_classes()
        sources = sources if isinstance(sources, Dataset) else _several(sources, "take")
        if len(sources) > adapting.MAX_TAKES:
            raise DataError(
                f"Expected at most {adapting.MAX_TAKES:,} takes, but found {len(sources):,}."
            )
        takes = self._unlabelled(sources, config)
        known = set(map(support.content_hash, self.examples))
        places = {
            key: i
            for i, take in enumerate(takes)
            if (key := support.content_hash(take)) not in known
        }
        if not places:
            raise DataError("Expected new takes, but each is an example of the model already.")
        return [takes[i] for i in places.values()], [*places.values()]

    def _unlabelled(self, sources: Any, config: Any) -> list[Example]:
        if isinstance(sources, Dataset):
            for entry in sources:
                lengths.ONE_MOTION.require(entry.source, self.method.inputs)
            pairs = zip(sources, self.load_examples(sources), strict=True)
            return [Example(example.clip, name=entry.path.name) for entry, example in pairs]
        return [
            Example(
                self._clip(take, config),
                name=Path(take).name if isinstance(take, str | Path) else f"take {number}",
            )
            for number, take in enumerate(_several(sources, "source"), 1)
        ]

    def predict_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        """What `predict` gives for each episode's queries, with only its support set enrolled."""
        return classifying.predict_episodes(self.method, examples, episodes, self.idle)

    def open(self, source: Any, config: Any = None, scene: Scene | None = None) -> Source:
        """A take, seen through `scene` and whatever else the model knows of its room."""
        return open_source(source, config, scene, self.scene)

    def _clip(
        self,
        source: Any,
        config: Any,
        scene: Scene | None = None,
        track: int | None = None,
    ) -> Clip:
        if isinstance(source, Clip):
            return source
        take = self.open(source, config, scene)
        lengths.ONE_MOTION.require(take, self.method.inputs)
        return performer(take.name, self.preprocessing.tracks(take), track=track)[0].clip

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
            take, zones = (
                self.open(source, config, scene),
                (scene or Scene()).over(self.scene).zones,
            )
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

    # Files

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the one file that holds everything.

        Args:
            path: A name that ends in .safetensors, or in .onnx to export the model.
            force: Whether to overwrite a model that is there.
        """
        check_output(path, force, MODEL)
        method, name = self.method, registry.method_name(type(self.method))
        if method.defines("train") and not (method.defines("state") and method.defines("restore")):
            raise ModelError(
                f"What {name} has learnt cannot be saved. Give that class the functions `state` "
                "and `restore`."
            )
        state = method.exported() if is_onnx(path) else method.state()
        scene, room = self.scene.to_state()
        header = Header(
            method=name,
            preset=method.preset,
            inputs=method.inputs,
            classes=tuple(method.classes),
            idle=self.idle,
            from_training=tuple(sorted(self._from_training)),
            trained_on=tuple(sorted(self.trained_on)),
            preprocessing=self.preprocessing,
            grammar=self.grammar and self.grammar.to_json(),
            settings=dict(state.settings),
            scene=scene,
            trims_idle=self._trims_idle,
            thresholds=self.thresholds,
        )
        write_model(path, ModelFile(header, state.arrays, self.examples, state.graph, room), force)

    def export(self, path: PathLike, force: bool = False) -> None:
        """Write a model of the default method as ONNX, which other tools can open too.

        Args:
            path: A name that ends in .onnx.
            force: Whether to overwrite a model that is there.
        """
        if not is_onnx(path):
            raise ModelError(f"Expected a name that ends in .onnx, not {path}.")
        self.save(path, force)

    @classmethod
    def load(cls, path: PathLike, method: str | None = None, device: str = "auto") -> Self:
        """Read a model.

        Args:
            path: A file from `save` or `export`.
            method: `MODULE:CLASS`, to trust the method of your own that the model was made with.
            device: Where a PyTorch method runs: `auto`, `cpu`, `cuda`, `cuda:N`, `mps` or `xpu`.
        """
        stored = read_model(path)
        header = stored.header
        method_class = registry.stored_method_class(header.method, method)
        with on_device(device):
            restored = method_class(header.preset, header.inputs)
            restored.classes = list(header.classes)
            restored.restore(State(header.settings, stored.arrays, stored.graph))
        grammar = header.grammar and Grammar.from_json(header.grammar)
        scene = Scene.from_state(header.scene, stored.room)
        model = cls(restored, header.preprocessing, grammar, header.idle, scene)
        model.examples = support.named_apart(stored.examples)
        model._from_training = set(header.from_training)
        model.trained_on, model._trims_idle = set(header.trained_on), header.trims_idle
        model.thresholds = dict(header.thresholds)
        is_unfitted = restored.is_outdated or not restored.defines("restore")
        if model.examples and restored.can_enroll and is_unfitted:
            model._enroll(model.examples)
        return model


def _several(sources: Any, what: str) -> list[Any]:
    """One source, or any collection of them. Arrays and paths can be iterated, but are one."""
    is_one = isinstance(sources, str) or hasattr(sources, "shape")
    several = [sources] if is_one or not isinstance(sources, Iterable) else list(sources)
    if not several:
        raise DataError(f"Expected at least one {what}, but found none.")
    return several


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _as_grammar(grammar: Grammar | PathLike | None) -> Grammar | None:
    return grammar if grammar is None or isinstance(grammar, Grammar) else Grammar.load(grammar)
