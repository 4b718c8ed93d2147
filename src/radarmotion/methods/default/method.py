"""The default method."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default import rear_view
from radarmotion.methods.default.clip_head import ClipHead, Takes, class_indices
from radarmotion.methods.default.describer import Describer
from radarmotion.methods.default.description import VIEWS, PooledFeatures
from radarmotion.methods.default.encoders import Encoders, shipped
from radarmotion.methods.default.shapes import RANGE_BINS, VELOCITY_BINS
from radarmotion.methods.default.side_head import SideHead, Turn
from radarmotion.methods.default.step_evidence import StepEvidence
from radarmotion.methods.default.step_head import StepHead
from radarmotion.methods.default.storage import Heads, from_state, to_state
from radarmotion.model.method import Episode, EvidenceStream, Method, Scores, State, Training
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.preprocess.segments import single_motions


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

    heads: Heads

    @cached_property
    def describer(self) -> Describer:
        return Describer(Encoders.pretrained(self.inputs))

    @cached_property
    def turn(self) -> Turn | None:
        return Turn(**shipped("turn")) if self.inputs[0] is Kind.MICRO_DOPPLER else None

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(
            inputs=self.inputs,
            velocity_bins=VELOCITY_BINS,
            range_bins=RANGE_BINS,
            relative_steps=200,
        )

    @property
    def parameter_count(self) -> int:
        return self.describer.encoders.parameter_count

    def train(self, examples: Sequence[Example], training: Training) -> None:
        self.describer, self.losses = self.describer.trained(_motions(examples), training)

    def enroll(self, examples: Sequence[Example]) -> None:
        motions = _motions(examples)
        classes, heads = self._fit_for_clips(motions, self.describer.describe_varied(motions))
        if examples[0].clip.step_s:
            heads = replace(heads, step=StepHead.fit(self.describer.encoders, examples, classes))
        self.classes, self.heads = classes, heads

    def _fit_for_clips(self, motions: Sequence[Example], takes: Takes) -> tuple[list[str], Heads]:
        classes, indices = class_indices(motions)
        says = None
        if experience := self.describer.experience:
            views = VIEWS * len(self.inputs)
            says = [*[1.0] * views, views * experience.share_known(classes)]
        side = SideHead.fit(takes, indices, self.turn) if self.turn else None
        return classes, Heads(ClipHead.fit(takes, indices, says), side)

    def score(self, clips: Sequence[Clip]) -> Floats:
        return self.predict(clips).logits

    def predict(self, clips: Sequence[Clip]) -> Scores:
        return self._predict(
            range(len(clips)), self.describer.describe(clips), self._mirrors(clips)
        )

    def _predict(
        self,
        chosen: Sequence[int],
        described: Sequence[PooledFeatures],
        mirror: Callable[[int], PooledFeatures],
    ) -> Scores:
        own, heads = [described[index] for index in chosen], self.heads
        scores = heads.clip.predict(own)
        if heads.side:
            scores = heads.side.revise(scores, own)
        if heads.side and len(self.inputs) == 1:
            scores = rear_view.revise(
                scores, lambda some: heads.clip.predict([mirror(chosen[i]) for i in some])
            )
        return scores

    def _mirrors(self, clips: Sequence[Clip]) -> Callable[[int], PooledFeatures]:
        """Few clips need their mirror image described, so each is made when it is asked for."""

        @cache
        def mirror(index: int) -> PooledFeatures:
            [described] = self.describer.describe([rear_view.mirrored(clips[index])], False)
            return described

        return mirror

    def open_set_score(self, clips: Sequence[Clip]) -> Floats | None:
        described = self.describer.describe(clips, for_side_head=False)
        return self.heads.clip.predict(described).open_set_score

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        supports = sorted({index for episode in episodes for index in episode.support})
        motions = {index: _motions([examples[index]])[0] for index in supports}
        varied = dict(
            zip(supports, self.describer.describe_varied([*motions.values()]), strict=True)
        )
        clips = [example.clip for example in examples]
        described, mirror = self.describer.describe(clips), self._mirrors(clips)
        for episode in episodes:
            support = [motions[i] for i in episode.support], [varied[i] for i in episode.support]
            self.classes, self.heads = self._fit_for_clips(*support)
            yield self._predict(episode.query, described, mirror)

    def watch(self, step_s: float) -> EvidenceStream | None:
        head = self.heads.step
        return StepEvidence(self.describer.encoders, head, step_s) if head else None

    def state(self) -> State:
        return to_state(self.describer, self.turn, self.heads if self.classes else None, False)

    def exported(self) -> State:
        return to_state(self.describer, self.turn, self.heads if self.classes else None, True)

    def restore(self, state: State) -> None:
        self.describer, self.turn, heads = from_state(state, self.inputs, bool(self.classes))
        if heads:
            self.heads = heads


def _motions(examples: Sequence[Example]) -> list[Example]:
    """Clips as `classify` will get them: a take of one motion stays whole, idle time and all."""
    motions = []
    for example in examples:
        if len(example.events or ()) == 1:
            motions.append(replace(example, label=example.labels[0]))
        elif example.events == () and example.label:
            motions.append(example)
        else:
            motions += single_motions([example])
    return motions
