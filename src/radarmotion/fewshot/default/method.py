"""The default method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from radarmotion.data.activity import with_events
from radarmotion.data.augment import augment
from radarmotion.data.examples import Clip, Example, Grid
from radarmotion.data.segments import single_motions
from radarmotion.errors import DataError, ModelError
from radarmotion.events.timeline import UNKNOWN
from radarmotion.fewshot.default import step_head
from radarmotion.fewshot.default.clip_head import ClipHead, fit_classifier
from radarmotion.fewshot.default.description import VIEWS, Description, describe
from radarmotion.fewshot.default.encoding import Encoding
from radarmotion.fewshot.default.experience import Experience
from radarmotion.fewshot.default.rehearsal import rehearse
from radarmotion.fewshot.default.shapes import MEMORY, RANGE_BINS, STRIDE, VELOCITY_BINS
from radarmotion.fewshot.default.side_head import SideHead, Turn
from radarmotion.fewshot.default.step_head import StepHead
from radarmotion.maps import Floats, Kind
from radarmotion.model.method import Episode, EvidenceStream, Method, Scores, State, Training
from radarmotion.model.roster import labels_of, some_of_each
from radarmotion.model.windows import WindowedEvidence

VARIATIONS = 4
"""Of each example, itself included."""
REHEARSED_STEPS = (12_000, 1_500, 120_000)
"""At least, for each class, and at most."""
EXPERIENCE_TAKES = 100
"""Of each class."""
ROWS_AT_ONCE = 512
CONTEXT_STEPS = MEMORY + STRIDE * step_head.LOOK_BACK_ROWS
"""Input steps before a row that its evidence depends on."""
SPECTROGRAM = Kind.MICRO_DOPPLER


class DefaultMethod(Method):
    """An encoder pretrained on simulated motions, and heads fitted in closed form.

    One head names whole clips and one gives evidence at each step. Both are fitted on physical
    variations of the examples, which is what carries a class over to another person.
    """

    name = "default"
    input_choices = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
    fuses_inputs = True
    needs_training = False
    tells_unknown = True
    learns_sequences = True

    _clip_head: ClipHead
    _step_head: StepHead | None = None
    _side_head: SideHead | None = None
    _experience: Experience | None = None
    _pretrained: Encoding | None = None
    """After training, the spectrogram's encoder as it was: the side head depends on it."""

    @cached_property
    def encoders(self) -> Encoding:
        from radarmotion.fewshot.default.encoders import Encoders

        return Encoders(self.inputs)

    @cached_property
    def _turn(self) -> Turn:
        return Turn.shipped()

    @property
    def grid(self) -> Grid:
        return Grid(
            inputs=self.inputs,
            velocity_bins=VELOCITY_BINS,
            range_bins=RANGE_BINS,
            relative_steps=200,
        )

    @property
    def parameter_count(self) -> int:
        return self.encoders.parameter_count

    def train(self, examples: Sequence[Example], training: Training) -> None:
        from radarmotion.fewshot.default.tuning import fine_tune

        self.encoders = encoders = self.encoders.trainable()
        if self.inputs[0] is SPECTROGRAM:
            kept = (self._pretrained or encoders).arrays()
            self._pretrained = _restored([SPECTROGRAM], kept, graph=None)
        motions = _motions(examples)
        self.losses = fine_tune(encoders, motions, training)
        self._experience = None
        motions = some_of_each(motions, EXPERIENCE_TAKES, np.random.default_rng(training.seed))
        classes, indices = _classes(motions)
        described = self._describe_varied(motions, for_side_head=False)
        coefficients = fit_classifier(described, indices, [1.0] * len(described[0][0].views))
        self._experience = Experience(tuple(classes), coefficients)

    def enroll(self, examples: Sequence[Example]) -> None:
        motions = _motions(examples)
        self._fit_clip_head(motions, self._describe_varied(motions))
        self._step_head = self._fit_step_head(examples) if examples[0].clip.step_s else None

    def score(self, clips: Sequence[Clip]) -> Floats:
        return self.judge(clips).logits

    def judge(self, clips: Sequence[Clip]) -> Scores:
        return self._judge(self._describe(clips))

    def familiarity(self, clips: Sequence[Clip]) -> Floats | None:
        return self._clip_head.judge(self._describe(clips, for_side_head=False)).familiarity

    def _judge(self, described: Sequence[Description]) -> Scores:
        scores = self._clip_head.judge(described)
        return self._side_head.revise(scores, described) if self._side_head else scores

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        supports = sorted({index for episode in episodes for index in episode.support})
        motions = {index: _motions([examples[index]])[0] for index in supports}
        varied = dict(zip(supports, self._describe_varied([*motions.values()]), strict=True))
        plain = self._describe([example.clip for example in examples])
        for episode in episodes:
            support = episode.support
            self._fit_clip_head([motions[i] for i in support], [varied[i] for i in support])
            yield self._judge([plain[i] for i in episode.query])

    def _describe(self, clips: Sequence[Clip], for_side_head: bool = True) -> list[Description]:
        described = before = _describe(self.encoders, clips)
        if for_side_head and self._pretrained:
            before = _describe(self._pretrained, clips)
        pairs = zip(described, before, strict=True)
        described = [now._replace(pretrained=then.views[:VIEWS]) for now, then in pairs]
        return [*map(self._experience.extend, described)] if self._experience else described

    def _describe_varied(
        self, motions: Sequence[Example], for_side_head: bool = True
    ) -> list[list[Description]]:
        described = []
        for motion in motions:
            # A take's variations follow from the take alone, whatever it is enrolled with.
            levels = motion.clip.levels[self.inputs[0]].astype(np.float16)
            rng = np.random.default_rng(crc32(levels.tobytes()))
            sources = islice(cycle([_as_in_a_stream(motion), motion]), VARIATIONS - 1)
            varied = [augment(source, rng).clip for source in sources]
            described.append(self._describe([motion.clip, *varied], for_side_head))
        return described

    def _fit_clip_head(
        self, motions: Sequence[Example], described: Sequence[Sequence[Description]]
    ) -> None:
        classes, indices = _classes(motions)
        says = [1.0] * len(described[0][0].views)
        if self._experience:
            says[-1] = (len(says) - 1) * self._experience.share_known(classes)
        self.classes, self._clip_head = classes, ClipHead.fit(described, indices, says)
        if self.inputs[0] is SPECTROGRAM:
            self._side_head = SideHead.fit(described, indices, self._turn)

    def _fit_step_head(self, examples: Sequence[Example]) -> StepHead:
        least, each, most = REHEARSED_STEPS
        steps = min(max(least, each * len(self.classes), 150 * len(examples)), most)
        stream = rehearse([with_events(e) for e in examples], steps, np.random.default_rng(0))
        pieces = []
        for start in range(0, len(stream.clip), STRIDE * ROWS_AT_ONCE):
            past = min(start, CONTEXT_STEPS)
            window = stream.clip[start - past : start + STRIDE * ROWS_AT_ONCE]
            pieces.append([rows[past // STRIDE :] for rows in self._describe_rows(window)])
        described, embeddings = (np.concatenate(part) for part in zip(*pieces, strict=True))
        del pieces
        row_s = STRIDE * (stream.clip.step_s or 1.0)
        states = step_head.label_rows(stream.events or (), self.classes, len(described), row_s)
        is_marked = np.mean([example.events is not None for example in examples]) > 0.5
        return StepHead.fit(described, embeddings, states, len(self.classes), bool(is_marked))

    def _describe_rows(self, window: Clip) -> tuple[Floats, Floats]:
        return step_head.describe_rows(self.encoders.encode([window])[0])

    def watch(self, step_s: float) -> EvidenceStream | None:
        if (head := self._step_head) is None:
            return None

        def evidence_of(window: Clip) -> Floats:
            return head.evidence(*self._describe_rows(window))[step_head.LOOK_AHEAD_ROWS :]

        return WindowedEvidence(
            evidence_of,
            len(self.classes) + 2,
            step_s,
            hop=STRIDE,
            before=CONTEXT_STEPS,
            after=STRIDE * step_head.LOOK_AHEAD_ROWS,
            stride=STRIDE,
            most_hops=ROWS_AT_ONCE,
        )

    def state(self) -> State:
        return self._state(lambda encoders: encoders.graph)

    def exported(self) -> State:
        return self._state(lambda encoders: encoders.export())

    def _state(self, graph_of: Callable[[Encoding], bytes | None]) -> State:
        parts = {
            "clip": self._clip_head if self.classes else None,
            "step": self._step_head,
            "side": self._side_head,
            "turn": self._turn if self.inputs[0] is SPECTROGRAM else None,
        }
        named = {name: vars(part) for name, part in parts.items() if part}
        if self._pretrained:
            named["pretrained"] = self._pretrained.arrays()
            if graph := graph_of(self._pretrained):
                named["pretrained"]["graph"] = np.frombuffer(graph, np.uint8)
        arrays = {f"{of}.{name}": array for of, own in named.items() for name, array in own.items()}
        settings = {}
        if self._experience:
            settings["experience"] = list(self._experience.classes)
            arrays["experience"] = self._experience.coefficients
        return State(settings, self.encoders.arrays() | arrays, graph=graph_of(self.encoders))

    def restore(self, state: State) -> None:
        def parts(head: str) -> dict[str, Any]:
            named = {name: name.partition(".") for name in state.arrays}
            return {part: state.arrays[name] for name, (of, _, part) in named.items() if of == head}

        self.encoders = _restored(self.inputs, state.arrays, state.graph)
        try:
            if self.classes:
                self._clip_head = ClipHead(**parts("clip"))
            self._step_head = StepHead(**parts("step")) if parts("step") else None
            self._side_head = SideHead(**parts("side")) if parts("side") else None
            if parts("turn"):
                self._turn = Turn(**parts("turn"))
            if kept := parts("pretrained"):
                graph = state.graph and kept["graph"].tobytes()
                self._pretrained = _restored([SPECTROGRAM], kept, graph)
            if known := state.settings.get("experience"):
                self._experience = Experience(tuple(known), state.arrays["experience"])
        except (KeyError, TypeError):
            raise ModelError("The model lacks part of its classifier. Enrol it again.") from None


def _restored(inputs: Sequence[Kind], arrays: Mapping[str, Any], graph: bytes | None) -> Encoding:
    encoders: Encoding
    if graph:
        from radarmotion.fewshot.default.onnx_encoders import OnnxEncoders

        encoders = OnnxEncoders(inputs, graph)
    else:
        from radarmotion.fewshot.default.encoders import Encoders

        encoders = Encoders(inputs)
    encoders.restore(arrays)
    return encoders


def _describe(encoders: Encoding, clips: Sequence[Clip]) -> list[Description]:
    own = [Clip({kind: c.levels[kind] for kind in encoders.inputs}, c.step_s) for c in clips]
    described: list[Description] = []
    for first in range(0, len(own), 32):
        some = own[first : first + 32]
        described += map(describe, some, encoders.encode(some))
    return described


def _classes(motions: Sequence[Example]) -> tuple[list[str], NDArray[np.intp]]:
    """The classes, and each motion's place among them: -1 for an example of `unknown`."""
    classes = sorted({motion.label or UNKNOWN for motion in motions} - {UNKNOWN})
    if not classes:
        raise DataError(f"Expected examples of a class other than {UNKNOWN!r}, but found none.")
    return classes, np.array(
        [classes.index(m.label) if m.label in classes else -1 for m in motions]
    )


def _as_in_a_stream(motion: Example) -> Example:
    """Cut to its marked times, since the rest of the take may hold other movement."""
    cut = single_motions([motion])[0] if motion.events else motion
    return cut if len(cut.clip) < 0.8 * len(motion.clip) else motion


def _motions(examples: Sequence[Example]) -> list[Example]:
    """Clips as `classify` will get them: a take of one motion stays whole, idle time and all."""
    motions = []
    for example in examples:
        if len(example.events or ()) == 1:
            motions.append(replace(example, label=labels_of(example).pop()))
        elif example.events == () and example.label:
            motions.append(example)
        else:
            motions += single_motions([example])
    return motions
