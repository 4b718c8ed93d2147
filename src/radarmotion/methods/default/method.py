"""The default method."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cache, cached_property
from typing import Any

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.errors import ModelError, require_extra
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default import aspects
from radarmotion.methods.default.aspects import SideHead, SideViewMap
from radarmotion.methods.default.clip_head import ClipHead, SupportSet, class_indices
from radarmotion.methods.default.encoders import Arrays, Encoders, shipped
from radarmotion.methods.default.extractor import BaseClassifier, FeatureExtractor
from radarmotion.methods.default.layers import RANGE_BINS, VELOCITY_BINS
from radarmotion.methods.default.pooling import GROUPS, PooledFeatures
from radarmotion.methods.default.step_head import StepEvidence, StepHead
from radarmotion.model.device import requested_device, require_pytorch
from radarmotion.model.method import Episode, EvidenceStream, Method, Scores, State, Training
from radarmotion.preprocess.activity import trim_idle
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.preprocess.segments import single_motions

_STORED_PARTS = {
    "turn": ("to_side", SideViewMap),
    "clip": ("clip_head", ClipHead),
    "side": ("side_head", SideHead),
    "step": ("step_head", StepHead),
}
"""By their names in a model file, the attributes that hold only arrays, and their classes."""

log = logging.getLogger(__name__)


class DefaultMethod(Method):
    """An encoder pretrained on simulated motions, and heads fitted in closed form.

    One head names whole clips and one gives evidence at each step. Both are fitted on physical
    augmentations of the examples, which is what carries a class over to another person.
    """

    name = "default"
    input_choices = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
    fuses_inputs = True
    needs_training = False
    tells_unknown = True
    learns_sequences = True

    clip_head: ClipHead | None = None
    side_head: SideHead | None = None
    """Only spectrograms have one."""
    step_head: StepHead | None = None
    """Only examples with a time scale give one."""
    _graph: bytes | None = None

    @cached_property
    def extractor(self) -> FeatureExtractor:
        return FeatureExtractor(Encoders.pretrained(self.inputs))

    @cached_property
    def to_side(self) -> SideViewMap | None:
        return SideViewMap(**shipped("turn")) if self.inputs[0] is Kind.MICRO_DOPPLER else None

    @property
    def grid(self) -> Preprocessing:
        bins: dict[str, Any] = {"velocity_bins": VELOCITY_BINS, "range_bins": RANGE_BINS}
        return Preprocessing(inputs=self.inputs, relative_steps=200, **bins)

    @property
    def parameter_count(self) -> int:
        return self.extractor.encoders.parameter_count

    def train(self, examples: Sequence[Example], training: Training) -> None:
        motions, encoders = _motions(examples), self.extractor.encoders
        if training.steps != 0:
            require_pytorch("Training")
            from radarmotion.methods.default.tuning import fine_tune

            encoders, self.losses = fine_tune(encoders, motions, training)
        self.extractor, self._graph = self.extractor.trained(encoders, motions, training.seed), None

    def enroll(self, examples: Sequence[Example]) -> None:
        motions, step_head = _motions(examples), None
        support = self.extractor.extract_support(motions)
        if examples[0].clip.step_s:
            step_head = StepHead.fit(self.extractor.encoders, examples, class_indices(motions)[0])
        self._fit_support(motions, support)
        self.step_head = step_head

    @one_blas_thread()
    def _fit_support(self, motions: Sequence[Example], support: SupportSet) -> None:
        classes, indices = class_indices(motions)
        weights = [1.0] * (GROUPS * len(self.inputs))
        if base := self.extractor.base:
            # The base classes say little of classes that are not among them.
            weights.append(len(weights) * (len({*classes} & {*base.classes}) / len(classes)))
        side_head = SideHead.fit(support, indices, self.to_side) if self.to_side else None
        self.clip_head = ClipHead.fit(support, indices, weights)
        self.classes, self.side_head, self.step_head = classes, side_head, None

    def score(self, clips: Sequence[Clip]) -> Floats:
        return self.predict(clips).logits

    def predict(self, clips: Sequence[Clip]) -> Scores:
        return self._predict(self.extractor.extract(clips), lambda i: self._mirrored(clips[i]))

    @one_blas_thread()
    def _predict(
        self, queries: Sequence[PooledFeatures], mirrored: Callable[[int], PooledFeatures]
    ) -> Scores:
        """Few queries need their mirror image, so `mirrored` makes each when it is asked for."""
        head = self.clip_head
        assert head
        scores = head.predict(queries)
        if self.side_head:
            scores = self.side_head.rescore(scores, queries)
        if self.side_head and len(self.inputs) == 1:
            scores = aspects.rescore_from_behind(
                scores, lambda i: head.predict([*map(mirrored, i)])
            )
        return scores

    def _mirrored(self, clip: Clip) -> PooledFeatures:
        levels = {kind: data[:, ::-1].copy() for kind, data in clip.levels.items()}
        return self.extractor.extract([Clip(levels, clip.step_s)], for_side_head=False)[0]

    def open_set_score(self, clips: Sequence[Clip]) -> Floats | None:
        assert self.clip_head
        queries = self.extractor.extract(clips, for_side_head=False)
        return self.clip_head.predict(queries).open_set_score

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        motions = {i: _motions([examples[i]]) for i in {i for e in episodes for i in e.support}}
        every = [motion for own in motions.values() for motion in own]
        copies = dict(zip(every, self.extractor.extract_support(every), strict=True))
        queries = {index for episode in episodes for index in episode.query}
        clips = {index: examples[index].clip for index in queries}
        features = dict(zip(clips, self.extractor.extract([*clips.values()]), strict=True))
        mirrored = cache(lambda index: self._mirrored(clips[index]))

        def run(episode: Episode) -> Scores:
            enrolled = [motion for index in episode.support for motion in motions[index]]
            self._fit_support(enrolled, [copies[motion] for motion in enrolled])
            asked = episode.query
            return self._predict([features[index] for index in asked], lambda i: mirrored(asked[i]))

        return map(run, episodes)

    def watch(self, step_s: float) -> EvidenceStream | None:
        head = self.step_head
        return StepEvidence(self.extractor.encoders, head, step_s) if head else None

    def state(self) -> State:
        groups = {"encoder": self.extractor.encoders.weights}
        settings: dict[str, Any] = {}
        for stored, (attribute, _) in _STORED_PARTS.items():
            if part := getattr(self, attribute):
                own = {field.name: getattr(part, field.name) for field in fields(part)}
                groups[stored] = {name: data for name, data in own.items() if data is not None}
        if pretrained := self.extractor.pretrained:
            groups["pretrained"] = pretrained.weights
        if base := self.extractor.base:
            groups["experience"] = {"coefficients": base.coefficients}
            settings["experience"] = list(base.classes)
        arrays = {f"{of}.{name}": data for of, own in groups.items() for name, data in own.items()}
        return State(settings, arrays)

    def exported(self) -> State:
        if self._graph is None:
            require_extra("export", "Writing an .onnx model", "onnx")
            from radarmotion.methods.default.onnx_export import export_graph

            self._graph = export_graph(self.extractor.encoders)
        return replace(self.state(), graph=self._graph)

    def restore(self, state: State) -> None:
        def group(of: str) -> Arrays:
            own = (name for name in state.arrays if name.startswith(f"{of}."))
            return {name.removeprefix(f"{of}."): state.arrays[name] for name in own}

        if (device := requested_device()) not in ("auto", "cpu"):
            log.warning("The default method runs on the CPU. Only its training uses %s.", device)
        pretrained = base = None
        try:
            if weights := group("pretrained"):
                pretrained = Encoders(self.inputs[:1], weights)
            if classes := state.settings.get("experience"):
                base = BaseClassifier(tuple(classes), **group("experience"))
            for stored, (attribute, part) in _STORED_PARTS.items():
                is_there = group(stored) or (part is ClipHead and self.classes)
                setattr(self, attribute, part(**group(stored)) if is_there else None)
        except TypeError:
            raise ModelError("The model lacks part of its classifier. Enrol it again.") from None
        self.extractor = FeatureExtractor(Encoders(self.inputs, group("encoder")), base, pretrained)
        self._graph = state.graph


def _motions(examples: Sequence[Example]) -> list[Example]:
    """Clips as `classify` will get them: a take of one motion keeps the idle time near it."""
    motions = []
    for example in examples:
        if len(example.events or ()) == 1:
            motions.append(replace(example, label=example.labels[0]))
        elif example.events == () and example.label:
            motions.append(example)
        else:
            motions += single_motions([example])
    return [*map(trim_idle, motions)]
