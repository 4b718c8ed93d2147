"""From whatever users give (paths, recordings, arrays, data sets) to a model's clips."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example, require_time_scale
from radarmotion.core.timeline import UNKNOWN, Event
from radarmotion.data import lengths
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.loading import load_examples, require_scene_applies
from radarmotion.data.streams import open_streams
from radarmotion.dsp.scene import Scene
from radarmotion.model.support import name_of
from radarmotion.preprocess.performer import performer
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.preprocess.stretches import cut, cut_with_context, surroundings
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source


@dataclass(frozen=True)
class ClipLoader:
    """A model's grid with what it knows of its room. A `Clip` passes through as it is."""

    preprocessing: Preprocessing
    scene: Scene

    def in_scene(self, scene: Scene | None, dataset: Dataset) -> Self:
        """With `scene` over its own. What that asks for must apply to every take."""
        if scene is None or scene == Scene():
            return self
        require_scene_applies(dataset, scene)
        return replace(self, scene=scene.over(self.scene))

    def open(self, source: Any, config: Any = None, scene: Scene | None = None) -> Source:
        return open_source(source, config, scene, self.scene)

    def examples(self, dataset: Dataset) -> list[Example]:
        return load_examples(dataset.in_scene(self.scene), self.preprocessing)

    def clip(
        self, source: Any, config: Any, scene: Scene | None = None, track: int | None = None
    ) -> Clip:
        """That of the performer, in a take of one motion."""
        if isinstance(source, Clip):
            return source
        take = self.open(source, config, scene)
        lengths.ONE_MOTION.require(take, self.preprocessing.inputs)
        return performer(take.name, self.preprocessing.tracks(take), track=track)[0].clip

    def example(
        self,
        label: str,
        source: Any,
        config: Any,
        between_s: tuple[float, float] | None,
        track: int | None,
    ) -> Example:
        """A whole take, or the stretch of it `between_s`."""
        name = _file_name(source, f"{label} from memory")
        if not between_s:
            return Example(self.clip(source, config, track=track), label, name=name)
        start_s, end_s = between_s
        require_time_scale(self.preprocessing.time_step_s, "A stretch of a take needs")
        if isinstance(source, Clip):
            timed = [(0.0, source)]
        else:
            take, marked = self.open(source, config), Event(start_s, end_s, UNKNOWN)
            tracks = self.preprocessing.tracks(take, surroundings(start_s, end_s))
            seen = [performer(take.name, tracks, [marked], track)[0]] if tracks else []
            timed = [(each.start_s, each.clip) for each in seen]
        own, name = cut(timed, start_s, end_s), f"{name} {start_s:g}-{end_s:g} s"
        if not is_unknown(label):
            return Example(own, label, name=name)
        # Cut out alone, a false event would look unlike itself in the stream, and so return.
        clip, lead_s = cut_with_context(timed, start_s, end_s)
        return Example(clip, label, (Event(lead_s, lead_s + own.duration_s, label),), name=name)

    def unlabelled(self, sources: Any, config: Any) -> list[Example]:
        """Takes of one motion each, with their names alone."""
        sources = as_takes(sources, config)
        if isinstance(sources, Dataset):
            for entry in sources:
                lengths.ONE_MOTION.require(entry.source, self.preprocessing.inputs)
                if (count := len(entry.motions())) > 1:
                    raise DataError(
                        f"Expected one motion in each take, but {entry.path} has {count}. Give "
                        "takes that are cut, such as `ClipDataset(data).clips`."
                    )
            pairs = zip(sources, self.examples(sources), strict=True)
            return [Example(e.clip, name=name_of(e) or entry.path.name) for entry, e in pairs]
        return [
            Example(self.clip(take, config), name=_file_name(take, f"take {number}"))
            for number, take in enumerate(sources, 1)
        ]

    def background(self, sources: Any, config: Any) -> Iterator[Example]:
        """An example with no events for each person in each take."""
        require_time_scale(self.preprocessing.time_step_s, "A background needs")
        for given in as_list(sources, "take of the background"):
            source, own = (given.path, given.config) if isinstance(given, Entry) else (given, None)
            if isinstance(source, Clip):
                clips = [source]
            else:
                take = self.open(source, own or config)
                lengths.LONG_TAKE.require(take, self.preprocessing.inputs)
                clips = [seen.clip for seen in self.preprocessing.tracks(take).values()]
            name = _file_name(source, "background")
            yield from (Example(clip, events=(), name=name) for clip in clips)


def as_takes(sources: Any, config: Any) -> Dataset | list[Any]:
    """A folder of takes is a data set."""
    if isinstance(sources, str | Path) and Path(sources).is_dir():
        return Dataset(open_streams(sources, config))
    return sources if isinstance(sources, Dataset) else as_list(sources, "take")


def as_list(sources: Any, what: str) -> list[Any]:
    """One source, or any collection of them. Arrays and paths can be iterated, but are one."""
    holds_paths = getattr(getattr(sources, "dtype", None), "kind", None) in ("O", "U")
    is_one = isinstance(sources, str) or (hasattr(sources, "shape") and not holds_paths)
    several = [sources] if is_one or not isinstance(sources, Iterable) else list(sources)
    if not several:
        raise DataError(f"Expected at least one {what}, but found none.")
    return several


def _file_name(source: Any, default: str) -> str:
    return Path(source).name if isinstance(source, str | Path) else default
