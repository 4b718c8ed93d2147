"""The default method."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import require_extra
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.events.segmental import SURE_SCORE
from radarmotion.methods.default import stored
from radarmotion.methods.default.base_scores import fit_base
from radarmotion.methods.default.classifier import class_indices
from radarmotion.methods.default.encoders import Encoder, Trunk, unit
from radarmotion.methods.default.evidence import step_evidence
from radarmotion.methods.default.extractor import Described, FeatureExtractor
from radarmotion.methods.default.head import Head, group_weights
from radarmotion.methods.default.planes import RANGE_BINS, VELOCITY_BINS
from radarmotion.methods.default.proposals import StretchStream
from radarmotion.methods.default.support_set import COPIES, SupportCache, TakeFeatures, motions_of
from radarmotion.methods.default.verifier import find_misfits
from radarmotion.model.device import requested_device, require_pytorch
from radarmotion.model.method import Episode, EvidenceStream, Method, Scores, State, Training
from radarmotion.model.support import sample_per_class
from radarmotion.preprocess.preprocessing import Preprocessing

MAX_BASE_TAKES = 100
"""The most takes of one class that the base-class classifier is fitted on."""

log = logging.getLogger(__name__)


class DefaultMethod(Method):
    """Pretrained encoders with a background of what people do, and a head fitted in closed form.

    The head scores a stretch of time as a whole: a clip, or each stretch of a stream that may be
    an event.
    """

    name = "default"
    input_choices = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME, Kind.POINTS)
    fuses_inputs = True
    needs_training = False
    tells_unknown = True
    learns_sequences = True
    learns_background = True
    min_event_score = SURE_SCORE

    head: Head | None = None
    _misfits: Mapping[int, str] = {}
    _graph: bytes | None = None

    @classmethod
    def preferred_inputs(cls, preset: str | None, offered: Sequence[Kind]) -> Sequence[Kind]:
        return [kind for kind in offered if kind in (offered[0], Kind.POINTS)]

    @cached_property
    def support(self) -> SupportCache:
        return SupportCache(FeatureExtractor(tuple(map(Encoder.pretrained, self.inputs))))

    @property
    def extractor(self) -> FeatureExtractor:
        return self.support.extractor

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(
            inputs=self.inputs,
            relative_steps=200,
            velocity_bins=VELOCITY_BINS,
            range_bins=RANGE_BINS,
        )

    @property
    def parameter_count(self) -> int:
        return sum(trunk.parameter_count for trunk in self.extractor.trunks)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        motions, tuned = _motions(examples), self.extractor.tuned
        if training.steps != 0:
            require_pytorch("Training")
            from radarmotion.methods.default.tuning import fine_tune

            tuned, self.losses = fine_tune(tuned or self.extractor.encoders, motions, training)
            self._graph = None
        self._fit_base(tuned, motions, training.seed)

    @one_blas_thread()
    def _fit_base(self, tuned: tuple[Trunk, ...], motions: Sequence[Example], seed: int) -> None:
        extractor = FeatureExtractor(self.extractor.encoders, tuned)
        motions = sample_per_class(motions, MAX_BASE_TAKES, np.random.default_rng(seed))
        motions = [motion for motion in motions if not is_unknown(motion.labels[0])]
        support, (classes, indices) = SupportCache(extractor), class_indices(motions)
        copies = TakeFeatures.join(support.features(motions)).copies[:, :COPIES]
        base = fit_base(copies, classes, indices, extractor.groups, group_weights(extractor.groups))
        self.support = support.with_base(base)

    def enroll(self, examples: Sequence[Example]) -> None:
        if self.is_outdated and self.extractor.tuned:
            self._fit_base(self.extractor.tuned, _motions(examples), 0)
        takes = self.support.features(examples)
        self._fit_head(examples, takes, for_streams=bool(examples[0].clip.step_s))
        labels = [motion.labels[0] for motion in _motions(examples)]
        owners = [index for index, take in enumerate(takes) for _ in take.copies]
        assert self.head
        features = np.vstack([take.copies[:, 0] for take in takes])
        found = find_misfits(self.head.verifier.spaces, features, labels)
        self._misfits = {owners[index]: label for index, label in found.items()}
        self.is_outdated = False

    @one_blas_thread()
    def _fit_head(
        self, examples: Sequence[Example], takes: Sequence[TakeFeatures], for_streams: bool = False
    ) -> None:
        classes, indices = class_indices(_motions(examples))
        self.head = Head.fit(self.extractor, TakeFeatures.join(takes), indices, for_streams)
        self.classes = classes

    def misfits(self) -> Mapping[int, str]:
        return self._misfits

    def score(self, clips: Sequence[Clip]) -> Floats:
        return self.predict(clips).logits

    def predict(self, clips: Sequence[Clip]) -> Scores:
        return self._predict(self.extractor.extract(clips))

    @one_blas_thread()
    def _predict(self, queries: Described) -> Scores:
        assert self.head
        return Scores(*self.head(queries))

    def embeddings(self, clips: Sequence[Clip]) -> Floats:
        groups = self.extractor.groups
        scales = np.repeat(np.sqrt(group_weights(groups)), [group.width for group in groups])
        return unit(self.extractor.extract(clips).features * scales.astype(np.float32))

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        enrolled = sorted({index for episode in episodes for index in episode.support})
        asked = sorted({index for episode in episodes for index in episode.query})
        features = self.support.features([examples[index] for index in enrolled])
        takes = dict(zip(enrolled, features, strict=True))
        queries = self.extractor.extract([examples[index].clip for index in asked])

        def run(episode: Episode) -> Scores:
            chosen = episode.support
            self._fit_head([examples[i] for i in chosen], [takes[i] for i in chosen])
            return self._predict(queries.take(np.searchsorted(asked, episode.query)))

        return map(run, episodes)

    def propose(self, step_s: float, idle: Collection[str]) -> StretchStream:
        assert self.head
        return StretchStream(self.extractor, self.head, self.classes, step_s, idle)

    def watch(self, step_s: float) -> EvidenceStream:
        assert self.head
        return step_evidence(self.extractor, self.head, step_s)

    def state(self) -> State:
        state = stored.write(self.support, self.head if self.classes else None)
        return replace(state, settings={**state.settings, "misfits": [*self._misfits.items()]})

    def exported(self) -> State:
        if self._graph is None:
            require_extra("export", "Writing an .onnx model", "onnx")
            from radarmotion.methods.default.onnx_export import export_graph

            self._graph = export_graph(self.extractor.tuned or self.extractor.encoders)
        return replace(self.state(), graph=self._graph)

    def restore(self, state: State) -> None:
        if (device := requested_device()) not in ("auto", "cpu"):
            log.warning("The default method runs on the CPU. Only its training uses %s.", device)
        self.is_outdated = stored.is_outdated(state)
        if self.is_outdated:
            self.support = stored.migrate(state, self.inputs)
            # Only a trained trunk outlives the migration, and so its graph.
            self._graph = state.graph if self.extractor.tuned else None
        else:
            self.support, self.head = stored.read(state, self.inputs, bool(self.classes))
            self._misfits, self._graph = dict(state.settings.get("misfits", ())), state.graph


def _motions(examples: Sequence[Example]) -> list[Example]:
    return [motion for example in examples for motion in motions_of(example)]
