"""What a reader must know before quoting a figure."""

from collections.abc import Iterator, Mapping, Sequence

from radarmotion.evaluate.cells import Cell
from radarmotion.evaluate.folds import TAKES
from radarmotion.evaluate.outcomes import Outcome, Row
from radarmotion.evaluate.plan import Plan
from radarmotion.evaluate.request import Protocol


def notes_on(
    plan: Plan, methods: Sequence[Row], by_cell: Mapping[tuple[str, Cell], Outcome]
) -> Iterator[str]:
    request, outcomes = plan.request, by_cell.values()
    if plan.cells[0].protocol is Protocol.SAVED:
        unknown = "with `unknown` as a miss" if plan.answers_unknown else "with `unknown` off"
        yield "These are the scores of the model as it is saved."
        if not all(cell.is_sequence for cell in plan.cells):
            yield f"Accuracy is over the classes that it knows, {unknown}."
    elif request.trains:
        limits = [f"{request.steps:,} steps"] if request.steps else []
        limits += [f"{request.minutes:g} min"] if request.minutes else []
        limit = " or ".join(limits) or "each method's usual number of steps"
        if request.until_plateau:
            limit = "until the validation loss stops falling" + f", or {limit}" * bool(limits)
        times = ", ".join(f"{m['method']} {m['training_s'] or 0:.0f} s" for m in methods)
        yield f"Training for each held-out group: {limit}. Mean time taken: {times}."
    else:
        yield "Training: none (0 s). Examples are only enrolled."
    if request.trains and request.enroll_only:
        yield f"Only enrolled, with no training: {', '.join(request.enroll_only)}."
    if untrained := [row["method"] for row in methods if row["untrained"]]:
        yield f"Untrained, and so scored with random weights: {', '.join(untrained)}."
    if short := {
        m: None for (m, _), own in by_cell.items() if own.trained.reached_plateau is False
    }:
        yield f"Too short: training met its limit before a plateau for {', '.join(short)}."
    if any(outcome.trained.was_resumed for outcome in outcomes):
        yield "Where training resumed after a stop, its time counts from there."
    if request.base:
        yield (
            f"These are not the scores of {request.base}. Only its weights and preprocessing are "
            "used, and each fold replaces its classes and examples. To score the model as it is "
            "saved, use `radarmotion score`."
        )
    if any(take.columns.get("simulated", "").lower() == "true" for take in plan.takes):
        yield "These figures come from simulated takes."
    if tuple(request.hold_out) == (TAKES,):
        yield (
            "Only takes are held out, so these figures say nothing of new people. To test on "
            "those, give the index a `person` column, or read it from file names (--pattern)."
        )
    if Protocol.PAPER in request.protocols:
        yield (
            "Under `paper`, support, queries and training can share a take or a recording, "
            "which flatters every method."
        )
    if Protocol.UNLABELLED in request.protocols:
        yield (
            "Under `unlabelled`, the model adapts to the very takes that it then names, without "
            "their labels. Their classes are even; `unlabelled-told-even` adapts with "
            "`--even-classes`, and `unlabelled-skewed` has uneven ones. `cross-even` and "
            "`cross-skewed` are the same episodes before adapting."
        )
    if request.splice:
        seams = ", with a seam inside each motion too" if request.inner_seams else ""
        yield f"The test sequences are spliced from held-out single motions{seams}."
    if any(take.known == "label" for outcome in outcomes for take in outcome.takes):
        yield (
            "Takes without times are scored by edit score, equal neighbours merged. An event in "
            "them is false if they lack its class."
        )
    if request.cut_events:
        yield "Each marked motion is cut out at its true times, and classified as a clip."
    if request.unenrolled and plan.scores_sequences:
        yield "Each episode leaves some classes unenrolled. An event found during those is false."
    elif request.unenrolled:
        yield "Accuracy is over the enrolled classes, with `unknown` off."
