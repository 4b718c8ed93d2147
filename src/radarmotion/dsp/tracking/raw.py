"""The tracks in raw samples: by points where there are angles, and by range where not."""

from collections.abc import Iterable, Iterator

import numpy as np

from radarmotion.capture.recording import Recording
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.points import SNR, VELOCITY, Points
from radarmotion.core.tracks import Tracked
from radarmotion.dsp.framing import choose_framing, noise_floor, windowed
from radarmotion.dsp.gate import MIN_LOOPS_FOR_NOISE
from radarmotion.dsp.point_maps import MID_BODY_M, ranges_m
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stream import MapStream, Observed
from radarmotion.dsp.tracking.cells import keep_own, range_points
from radarmotion.dsp.tracking.stream import SWAY_M_S, Share, TrackStream
from radarmotion.dsp.tracking.tape import Tape
from radarmotion.waveform import Waveform

TRUNK_M = 0.3
BATCH_S = 3.5


class FrameTracks(TrackStream):
    """Angles are used where points are asked for, or where several transmitters make them fine."""

    is_sparse = False

    def __init__(self, waveform: Waveform, kinds: Iterable[Kind], scene: Scene) -> None:
        kinds = tuple(map(Kind, kinds))
        self.has_angles = Kind.POINTS in kinds or (waveform.sees_azimuth and waveform.slots > 1)
        self._stream = MapStream(waveform, [*kinds, *[Kind.POINTS] * self.has_angles], scene)
        self._waveform = framed = windowed(waveform)
        self._framings = {kind: choose_framing(waveform, kind) for kind in kinds}
        self._leading = self._framings[kinds[0]]
        self._power = {f: Tape(np.concatenate, len(f.starts)) for f in self._framings.values()}
        # The window spreads what stands still over the bins beside zero.
        sway_m_s = max(SWAY_M_S, 3 * framed.max_velocity_m_s / self._leading.loops)
        axes = {kind: self._stream.axes[kind] for kind in kinds}
        super().__init__(framed.frame_period_s, axes, scene.mounted(waveform), sway_m_s)

    def push(self, frames: Frames) -> Tracked:
        return self._take(self._stream.observe(frames))

    def flush(self) -> Tracked:
        return self._take(self._stream.observe_rest())

    def push_all(self, recording: Recording) -> Iterator[Tracked]:
        self._batch_frames = BATCH_S / self._period_s
        return map(self._take, self._stream.observe_all(recording))

    def _take(self, seen: Observed) -> Tracked:
        for framing, tape in self._power.items():
            tape.add(seen.cells[framing].power)
        points = seen.points
        if points is None:
            power, noise, motion = seen.cells[self._leading]
            loops, windows = self._leading.loops, len(self._leading.starts)
            rows = np.arange(loops, dtype=np.float32) - loops // 2
            # Too few loops cannot tell echoes from noise, and static echoes are furniture.
            rows *= (loops >= MIN_LOOPS_FOR_NOISE) & (abs(rows) > self._scene.keep_static)
            speeds_m_s = rows * np.float32(2 * self._waveform.max_velocity_m_s / loops)
            bin_m = self._waveform.range_resolution_m
            points = range_points(power, noise, motion, bin_m, speeds_m_s, self._sway_m_s)
            points = Points(points.values, points.counts.reshape(-1, windows).sum(axis=1))
        return self._follow({kind: seen.maps[kind] for kind in self.axes}, points, seen.is_last)

    def _forget(self, before_frame: int) -> None:
        for tape in (self._points, *self._power.values()):
            tape.forget(before_frame)

    def _own_maps(self, share: Share) -> dict[Kind, Floats]:
        maps = self._point_maps(share, [Kind.POINTS]) if Kind.POINTS in self.axes else {}
        bin_m, height_m = self._waveform.range_resolution_m, self._scene.height_m
        above_m = height_m - MID_BODY_M if self.has_angles and height_m is not None else 0
        bins = np.rint(np.hypot(abs(share.places), above_m) / bin_m).astype(np.intp)
        for framing, tape in self._power.items():
            if kinds := [k for k, f in self._framings.items() if f == framing and k not in maps]:
                power, centres = tape.read(share.frames), bins.repeat(tape.steps_a_frame, axis=0)
                noise = noise_floor(power.mean(axis=1))
                claims = self._claims(share, framing.loops, tape.steps_a_frame)
                own = keep_own(power, noise, centres, round(TRUNK_M / bin_m), *claims)
                maps |= {k: self._stream.maps_of(own, centres[:, 0].copy(), k) for k in kinds}
        return maps

    def _claims(self, share: Share, loops: int, windows: int) -> tuple[np.ndarray, Floats]:
        """The cell of each point, with whether it is another's; and its power."""
        if not self.has_angles:
            return np.empty((0, 4), np.intp), np.empty(0, np.float32)
        values, waveform = share.points.values, self._waveform
        rows = values[:, VELOCITY] * (loops / 2 / waveform.max_velocity_m_s) + loops // 2
        bins = ranges_m(values) / waveform.range_resolution_m
        steps = share.points.frame_of_point * windows + np.arange(windows)[:, None]
        cells = np.stack(
            np.broadcast_arrays(steps, np.rint(rows), np.rint(bins), ~share.is_own), -1
        )
        order = np.argsort(steps, axis=None, kind="stable")
        strengths = np.tile(10 ** (values[:, SNR] / 10), windows).astype(np.float32)
        return cells.reshape(-1, 4).astype(np.intp)[order], strengths[order]
