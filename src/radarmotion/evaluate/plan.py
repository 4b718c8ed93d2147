"""Every split and episode of an evaluation, settled before any method is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from radarmotion.core.annotations import require_idle_among, resting_classes
from radarmotion.core.errors import DataError
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.cells import Cell, CellMaker
from radarmotion.evaluate.episodes import Impossible
from radarmotion.evaluate.folds import Fold, choose_hold_out, make_folds, separate
from radarmotion.evaluate.request import CLASS_MIXES, DEFAULT_SHOTS, Protocol, Request
from radarmotion.evaluate.samples import list_samples
from radarmotion.evaluate.takes import Take, describe_takes, trained_performances
from radarmotion.events.grammar import Grammar
from radarmotion.model.file import read_model


@dataclass(frozen=True)
class Skip:
    """Something that could not be scored. A field of None means all."""

    reason: str
    held_out: str | None = None
    protocol: str | None = None
    shots: int | None = None
    method: str | None = None

    @property
    def place(self) -> str:
        parts = self.method, self.held_out, self.protocol, self.shots and f"{self.shots}-shot"
        return " ".join(str(part) for part in parts if part)


@dataclass(frozen=True, eq=False)
class Plan:
    """It depends on the data, the request's splits and its seed, and never on the methods."""

    request: Request
    dataset: Dataset
    takes: Sequence[Take]
    samples: pd.DataFrame
    grammar: Grammar | None
    scores_sequences: bool
    skipped: list[Skip]
    answers_unknown: bool = False
    """Whether a clip with a low open-set score counts as `unknown`, not as its best class."""
    cells: list[Cell] = field(default_factory=list)


def make_plan(dataset: Dataset, request: Request) -> Plan:
    """Raises `DataError` if a protocol or a number of shots that was named fits no group."""
    dataset, skipped = labelled_takes(dataset)
    require_idle_among(request.idle, dataset.classes)
    idle = sorted({*request.idle, *resting_classes(dataset)})
    takes = describe_takes(dataset, idle)
    request = replace(request, idle=idle, hold_out=choose_hold_out(takes, request.hold_out))
    grammar = Grammar.load(request.grammar) if request.grammar else None
    has_sequences = bool(request.splice) or any(take.label is None for take in takes)
    # Ways and queries mean nothing in a stream, so they can only be meant for its motions.
    if request.cut_events or (
        has_sequences and not request.splice and (request.ways or request.queries)
    ):
        require_marked(takes)
        request, has_sequences = replace(request, cut_events=True), False
    samples = list_samples(takes, request)

    def plan_for(*protocols: str) -> Plan:
        asked = replace(request, protocols=protocols)
        return _filled(Plan(asked, dataset, takes, samples, grammar, has_sequences, [*skipped]))

    plan = plan_for(*request.protocols or [Protocol.ADAPT])
    if not (plan.cells or request.protocols) and (cross := plan_for(Protocol.CROSS)).cells:
        cross.skipped.append(Skip("no group has takes enough to enrol its own", protocol="adapt"))
        plan = cross
    _require_cells(plan)
    return plan


def labelled_takes(dataset: Dataset) -> tuple[Dataset, list[Skip]]:
    """The takes that can be scored, and a note of the others."""
    dataset.require_sound()
    labelled = [row for row, entry in enumerate(dataset) if entry.is_labelled]
    if not labelled:
        raise DataError(
            "Expected labelled takes, but found none. Give each class a folder of takes, or give "
            "the index a `label` or `events` column."
        )
    if unlabelled := len(dataset) - len(labelled):
        return dataset.subset(labelled), [Skip(f"{unlabelled} takes have no label")]
    return dataset, []


def require_marked(takes: Sequence[Take]) -> None:
    for take in takes:
        if take.label is None and not take.timed:
            raise DataError(
                f"Cannot cut {take.path} into single motions, since it gives only their order. "
                "Give start_s and end_s, or choose other takes with `where=`."
            )


def _filled(plan: Plan) -> Plan:
    request, takes = plan.request, plan.takes
    _check_options(plan)
    if (still := sum(not take.motions for take in takes)) and not plan.scores_sequences:
        plan.skipped.append(Skip(f"{still} idle takes are learnt from, but not classified"))
    folds = make_folds(takes, request.hold_out, request.seed)
    for fold in _new_to_base(plan, folds):
        _plan_fold(plan, fold)
    placed = {take for fold in folds for take in (*fold.training, *fold.held_out)}
    if len(request.hold_out) == 1 and (unplaced := len(takes) - len(placed)):
        column = request.hold_out[0].partition("=")[0]
        reason = f"{unplaced} takes are on neither side of any split, as when {column} is blank"
        plan.skipped.append(Skip(reason))
    return plan


def _check_options(plan: Plan) -> None:
    request = plan.request
    for_clips = {
        "`ways=`": request.ways,
        "`queries=`": request.queries,
        "`protocols=unlabelled`": Protocol.UNLABELLED in request.protocols,
        "`pieces=`": request.cuts_pieces,
    }
    if plan.scores_sequences and (named := [name for name, on in for_clips.items() if on]):
        raise DataError(
            f"{' and '.join(named)} applies to takes of one motion, but sequences are being "
            "scored. Leave it out, choose single motions with `where=`, or add `cut_events=True`."
        )
    if request.unenrolled and Protocol.SUPERVISED in request.protocols:
        raise DataError("`supervised` enrols nothing, so `unenrolled=` cannot apply. Use `adapt`.")
    if plan.grammar and request.unenrolled:
        raise DataError("A grammar needs all of its classes, so leave out it or `unenrolled=`.")
    if plan.grammar and not plan.scores_sequences:
        raise DataError("A grammar judges sequences, but each take has one motion. Add `splice=N`.")
    if plan.grammar:
        plan.grammar.require_classes(sorted({m for take in plan.takes for m in take.motions}))


def _new_to_base(plan: Plan, folds: Sequence[Fold]) -> list[Fold]:
    """The folds whose groups the base model was not trained on."""
    base, takes = plan.request.base, plan.takes
    if not base or set(plan.request.protocols) == {Protocol.PAPER}:
        return list(folds)
    learnt = trained_performances(takes, set(read_model(base).header.trained_on))
    new = []
    for fold in folds:
        if seen := sum(takes[take].performance in learnt for take in fold.unseen):
            plan.skipped.append(Skip(f"{base} was trained on {seen} of its takes", fold.name))
        else:
            new.append(fold)
    if not new:
        raise DataError(
            f"Expected a held-out group that is new to {base}, but it was trained on takes of "
            f"each ({folds[-1].name}: {seen}). Leave out `base=`, so that each group gets a model "
            "trained without it, or choose new takes with `where=`."
        )
    return new


def _plan_fold(plan: Plan, shared: Fold) -> None:
    apart = separate(shared, plan.takes)
    lost = len(shared.training) + len(shared.held_out) - len(apart.training) - len(apart.held_out)
    if lost and set(plan.request.protocols) != {Protocol.PAPER}:
        reason = f"{lost} takes left out, since they repeat a recording of the other side"
        plan.skipped.append(Skip(reason, shared.name))
    for protocol, shots in _settings(plan):
        fold = shared if protocol is Protocol.PAPER else apart
        for is_sequence in (True, False) if plan.scores_sequences else (False,):
            if not (is_sequence and protocol is Protocol.SESSIONS):
                _plan_cell(plan, fold, protocol, shots, is_sequence)


def _settings(plan: Plan) -> Iterator[tuple[Protocol, int]]:
    protocols = [Protocol(name) for name in plan.request.protocols]
    has_sessions = len({take.columns.get("session") for take in plan.takes} - {None, ""}) > 1
    if Protocol.ADAPT in protocols and has_sessions:
        protocols.insert(protocols.index(Protocol.ADAPT) + 1, Protocol.SESSIONS)
    if Protocol.UNLABELLED in protocols:
        protocols = [p for p in protocols if p is not Protocol.UNLABELLED] + [*CLASS_MIXES]
    for protocol in protocols:
        counts = (0,) if protocol is Protocol.SUPERVISED else plan.request.shots or DEFAULT_SHOTS
        yield from ((protocol, shots) for shots in counts)


def _plan_cell(plan: Plan, fold: Fold, protocol: Protocol, shots: int, is_sequence: bool) -> None:
    about = "single motions: " if plan.scores_sequences and not is_sequence else ""

    def note(reason: str) -> None:
        plan.skipped.append(Skip(about + reason, fold.name, protocol, shots))

    maker = CellMaker(plan.request, plan.samples, fold, protocol, shots, note)
    try:
        trained = {motion for take in fold.training for motion in plan.takes[take].motions}
        if plan.request.trains and len(trained) < 2:
            raise Impossible(f"training needs 2 classes, and the source group has {len(trained)}")
        # Beside sequences, the few episodes that were asked for would say nothing of clips.
        clip_episodes = None if plan.scores_sequences else plan.request.episodes
        cell = maker.sequences() if is_sequence else maker.clips(clip_episodes)
        if is_sequence and plan.grammar:
            _require_grammar_classes(plan.grammar, cell)
        plan.cells.append(cell)
    except Impossible as reason:
        note(str(reason))


def _require_grammar_classes(grammar: Grammar, cell: Cell) -> None:
    try:
        grammar.require_classes(cell.classes)
    except DataError:
        raise Impossible("a class of the grammar has too few takes") from None


def _require_cells(plan: Plan) -> None:
    filled = {(c.protocol, c.shots) for c in plan.cells if c.is_sequence == plan.scores_sequences}
    for protocol, shots in _settings(plan):
        # The usual shots are only an offer: it is enough that one of them fits.
        is_offer = not plan.request.shots and any(protocol is other for other, _ in filled)
        if protocol is Protocol.SESSIONS or (protocol, shots) in filled or is_offer:
            continue
        reasons = [s for s in plan.skipped if (s.protocol, s.shots) == (protocol, shots)]
        raise DataError(
            f"No held-out group can be scored under {protocol}"
            f"{f' with {shots} shots' if shots else ''}. For {reasons[0].held_out}, "
            f"{reasons[0].reason}. Ask for fewer `shots=` or `ways=`, choose other `protocols=` "
            "or `hold_out=`, or record more takes."
        )
