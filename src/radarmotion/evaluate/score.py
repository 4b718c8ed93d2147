"""Scoring a model as it stands, on labelled takes that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from radarmotion._runtime.files import PathLike
from radarmotion.core.annotations import is_motion, resting_classes
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.timeline import IDLE
from radarmotion.data.dataset import Dataset
from radarmotion.data.lengths import ONE_MOTION
from radarmotion.data.streams import Streams, open_streams
from radarmotion.dsp.scene import Scene
from radarmotion.evaluate.candidates import describe
from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.folds import Fold
from radarmotion.evaluate.outcomes import Outcome, Trained
from radarmotion.evaluate.plan import Plan, Skip, labelled_takes, require_marked
from radarmotion.evaluate.request import Protocol, Request
from radarmotion.evaluate.samples import WHOLE, cut_samples, list_samples
from radarmotion.evaluate.sequences import recognize_takes
from radarmotion.evaluate.takes import Take, describe_takes, trained_performances
from radarmotion.events.grammar import Grammar
from radarmotion.model import example_checks, support
from radarmotion.model.method import Episode
from radarmotion.model.registry import method_name
from radarmotion.recognizer import Recognizer


def score_model(
    model: Recognizer | PathLike,
    data: Dataset | PathLike,
    *,
    closed_set: bool = False,
    cut_events: bool = False,
    background: Streams = (),
    streams: bool = False,
    causal: bool = False,
    grammar: PathLike | None = None,
    thresholds: Mapping[str, float] | None = None,
    scene: Scene | None = None,
) -> Evaluation:
    """How well `classify` and `recognize` do with a model. Takes that it learnt from are left out.

    >>> score_model("home.safetensors", "test/").results.accuracy

    Args:
        model: A `Recognizer`, or its file.
        data: A `Dataset`, an index, or a folder with one subfolder a class.
        closed_set: Whether always to name a class. Otherwise `unknown` counts as a miss.
        cut_events: Whether to classify each marked motion as a clip, and score no streams.
        background: More takes, folders or indexes, in which nothing should be found.
        streams: Whether to score events even though no take holds more than one motion.
        causal: As for `Recognizer.recognize`.
        grammar: As for `Recognizer.recognize`.
        thresholds: As for `Recognizer.recognize`.
        scene: As for `Recognizer.recognize`.
    """
    recognizer = model if isinstance(model, Recognizer) else Recognizer.load(model)
    dataset, skipped = labelled_takes(Dataset.of(data))
    if quiet := [
        replace(take, label=None, events=(), order=None) for take in open_streams(background)
    ]:
        dataset, streams = Dataset([*dataset, *quiet], dataset.name), True
    if cut_events and streams:
        raise DataError(
            "`cut_events=` scores clips, but `streams=` and `background=` streams. Choose one."
        )
    example_checks.require_good_names(dataset.classes, recognizer.classes)
    idle = (*recognizer.idle, *resting_classes(dataset))
    takes, examples = describe_takes(dataset, idle), recognizer.load_examples(dataset)
    rows = _unseen(recognizer, takes, examples)
    # Only now: its own examples are known in its own scene.
    if (loader := recognizer.loader.in_scene(scene, dataset)) != recognizer.loader:
        examples = loader.examples(dataset)
    if len(rows) < len(takes):
        skipped.append(Skip(f"{len(takes) - len(rows)} takes that the model has learnt from"))
    request = Request(steps=0, idle=idle, grammar=grammar, cut_events=cut_events)
    if cut_events:
        require_marked(takes)
    samples = list_samples(takes, request)
    is_rest = samples.motions == 0  # Its label is the right answer, if the model has that class.
    samples.loc[is_rest, "label"] = [(*dataset[i].labels, IDLE)[0] for i in samples.row[is_rest]]
    whole = samples[samples.row.isin(rows) & ((samples.event == WHOLE) | cut_events)]
    is_long = [
        e.clip.step_s is not None and e.clip.duration_s > ONE_MOTION.longest_s for e in examples
    ]
    is_whole_and_long = whole.row.map(is_long.__getitem__) & (whole.event == WHOLE)
    clips = whole[(whole.motions < 2) & ~is_whole_and_long & (whole.row < len(takes) - len(quiet))]
    streams = not cut_events and (streams or len(clips) < len(whole) or not whole.motions.any())
    has_clips = clips.label.isin(recognizer.classes).any()
    if not (streams or has_clips):
        raise DataError(
            f"Expected takes of the model's classes ({', '.join(recognizer.classes)}), but found "
            f"only {', '.join(clips.label.unique())}. Name the classes as the model does."
        )
    if not streams and (causal or grammar or thresholds):
        raise DataError(
            "`causal=`, `grammar=` and `thresholds=` apply to streams, but each take has one "
            "motion. Leave them out, or add `streams=True`."
        )
    rules = Grammar.load(grammar) if grammar else recognizer.grammar
    plan = Plan(request, dataset, takes, samples, rules, streams, skipped, not closed_set)
    cell = partial(Cell, Fold("all", held_out=tuple(rows)), Protocol.SAVED, 0)
    trained, outcomes = Trained(parameters=recognizer.method.parameter_count), []
    if streams:
        motions = [name for name in recognizer.classes if is_motion(name, recognizer.idle)]
        plan.cells.append(cell(motions, [Episode([], whole.index.tolist())], is_sequence=True))
        found = recognize_takes(
            recognizer,
            plan,
            examples,
            plan.cells[0],
            causal=causal,
            thresholds=thresholds,
            scene=scene,
        )
        outcomes.append(Outcome(trained=trained, takes=found))
    if has_clips:
        plan.cells.append(cell(recognizer.classes, [Episode([], clips.index.tolist())]))
        scores = recognizer.predict([e.clip for e in cut_samples(clips, examples, request)])
        outcomes.append(Outcome.of([scores]).model_copy(update={"trained": trained}))
    name = method_name(type(recognizer.method))
    by_cell = {(name, cell): outcome for cell, outcome in zip(plan.cells, outcomes, strict=True)}
    return Evaluation(
        plan,
        [describe(name, recognizer.method, None)],
        by_cell,
        {name: examples}.__getitem__,
        tuple(recognizer.examples),
    )


def _unseen(model: Recognizer, takes: Sequence[Take], examples: Sequence[Example]) -> list[int]:
    """The takes that share no performance with the model's examples or its training."""
    enrolled = set(map(support.content_hash, model.examples))
    pairs = zip(takes, map(support.content_hash, examples), strict=True)
    seen = {take.performance for take, content in pairs if content in enrolled}
    seen |= trained_performances(takes, model.trained_on)
    if not (rows := [row for row, take in enumerate(takes) if take.performance not in seen]):
        raise DataError(
            f"Expected takes that are new to the model, but it has learnt from all {len(takes)}. "
            "Give other takes, or use `evaluate`, which holds some of these out in turn."
        )
    return rows
