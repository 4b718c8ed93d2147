"""Walking, running and jumping: the feet and the pelvis are led, and the knees follow."""

from dataclasses import dataclass

import numpy as np
from scipy.constants import g as GRAVITY_M_S2
from scipy.ndimage import gaussian_filter1d

from radarmotion.simulate.acting import Actor, Movement, Style
from radarmotion.simulate.curves import POSE_RATE_HZ, ease, in_batches, pose_times_s, smooth_noise
from radarmotion.simulate.poses import Pose, columns, forward_kinematics, vector
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.skeleton import ANKLE_HEIGHT, LEG_LENGTH, Array, Joint, X, Y, Z

_DEFAULT_HEIGHT_M = 1.75


@dataclass(frozen=True)
class Course:
    """Where a walker steers."""

    turn_deg: float = 0.0
    """To the left."""
    turning: tuple[float, float] = (0, 1)
    """The shares of the walk at which the turn begins and ends."""
    drift_deg: float = 0.0
    """From the way the body faces to the way it travels."""
    stagger_m: float = 0.01

    def headings_rad(self, progress: Array) -> Array:
        begins, ends = self.turning
        return np.radians(self.turn_deg) * ease((progress - begins) / (ends - begins))

    def steer(self, joints: Array, headings_rad: Array, footfalls: Array, stagger: Array) -> None:
        """Bend a walk along x in place. Each foot goes with the pelvis at its frame `footfalls`."""
        # Points on the floor are complex numbers here, so that turning is a product.
        at, frames = joints[..., X] + 1j * joints[..., Y], np.arange(len(joints))
        along, facing = joints[:, Joint.PELVIS, X], np.exp(1j * headings_rad)
        steps = np.diff(along, prepend=along[0]) * facing * np.exp(1j * np.radians(self.drift_deg))
        path = steps.cumsum() + self.stagger_m * (stagger[:, 0] + 1j * stagger[:, 1])
        steered = path[:, None] + facing[:, None] * (at - along[:, None])
        for side, when in enumerate(footfalls.T):
            place, way, passed = (np.interp(when, frames, each) for each in (path, facing, along))
            foot = [Joint.LEFT_ANKLE + side, Joint.LEFT_TOES + side]
            offsets = at[:, foot] - (passed + 1j * joints[:, Joint.PELVIS, Y])[:, None]
            planted = place[:, None] + (way / np.abs(way))[:, None] * offsets
            steered[:, Joint.LEFT_KNEE + side] += (planted[:, 0] - steered[:, foot[0]]) / 2
            steered[:, foot] = planted
        joints[..., X], joints[..., Y] = steered.real, steered.imag


@dataclass(frozen=True, kw_only=True)
class Gait:
    """Steps from rest to rest. Lengths are those of a person of 1.75 m."""

    name: str
    steps_per_s: float = 1.8
    speed_m_s: float = 0.0
    """0 on the spot; below 0 backwards."""
    seconds: float = 3.5
    swing: float = 0.5
    """The share of a stride in which a foot moves. Above a half, it is a run."""
    foot_lift_m: float = 0.14
    foot_reach_m: float = 0.0
    """How far forward a lifted foot strays."""
    bounce_m: float = 0.018
    crouch_m: float = 0.0
    arm_swing_deg: float = 11.0
    surge: float = 0.12
    """How much the trunk's speed rises and falls in each step."""
    limp: float = 0.0
    """From -1 to 1: how much one leg or the other is spared."""
    carriage: Pose | None = None
    heel_m: float = 0.0
    """How high the heels stay, on tiptoe."""
    unsteadiness: float = 0.025
    """How much the pace wavers."""
    course: Course | None = None
    """None for straight ahead."""
    starts: tuple[str, ...] = (STANDING,)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        style = Style(actor, self.name)
        scale = actor.person.height_m / _DEFAULT_HEIGHT_M
        size = scale * style.amplitude
        # People differ less in cadence than in the tempo of their gestures.
        strides_per_s = self.steps_per_s / 2 * style.tempo**0.6
        lifts_off = np.array([0.08, 0.58 - 0.12 * self.limp])
        swings = self.swing * (1 - 0.2 * np.maximum([self.limp, -self.limp], 0))
        wanted_s = duration_s or self.seconds * style.factor(0.08)
        steps = max(2, round(2 * (strides_per_s * wanted_s - self.swing) + 0.7))
        counts = ((steps + 1) // 2, steps // 2)
        total = max(lifts_off + swings + counts) - 1 + 0.08
        times_s = pose_times_s(duration_s or total / strides_per_s)
        strides = style.cycles(times_s, total, self.unsteadiness)
        going = ease(np.minimum(strides, strides[-1] - strides) / min(0.8, total / 2))

        # The trunk is fastest and lowest while a walker's feet are both down.
        step = 4 * np.pi * (strides - lifts_off[0] - self.swing)
        surge = np.cos(step) * style.factor(0.2) + 2.5 * self.limp * np.cos(step / 2)
        speed_m_s = self.speed_m_s * size**0.5 * style.tempo**0.6
        pelvis = np.zeros((len(times_s), 3))
        headings_rad = (self.course or Course()).headings_rad(strides / total)
        pace = going / np.hypot(1, np.gradient(headings_rad, times_s[1]))  # Turns are slow.
        pelvis[:, X] = (speed_m_s * pace * (1 + self.surge * surge)).cumsum() * times_s[1]
        feet_x, feet_z, lifted, feet_frames = np.zeros((4, len(times_s), 2))
        lift_m = self.foot_lift_m * size * style.factor(0.2)
        reach_m = size * (self.foot_reach_m + style.offsets(0.03, 1))
        for side, count in enumerate(counts):
            lift_off, swing = lifts_off[side], swings[side]
            done, part = np.divmod(np.clip(strides - lift_off, 0, count), 1)
            progress = np.minimum(part / swing, 1)
            mid_stances = np.arange(count + 1) + lift_off - (1 - swing) / 2
            mid_stances[[0, -1]] = 0, total
            vigour = actor.rng.lognormal(0, 0.08, count + 1)[done.astype(int)]
            vigour *= 1 - 0.6 * max(self.limp * (1 - 2 * side), 0)
            lifted[:, side] = np.sin(np.pi * progress**0.85) ** 2 * vigour
            for feet, series in (feet_x, pelvis[:, X]), (feet_frames, np.arange(len(times_s))):
                footfalls = np.interp(mid_stances, strides, series)
                feet[:, side] = np.interp(done + ease(progress), np.arange(count + 1), footfalls)
        feet_x += reach_m * lifted
        feet_z += lift_m * lifted

        half_step_m = abs(speed_m_s) / strides_per_s * (1 - self.swing) / 2
        sink_m = self.crouch_m * scale + 0.2 * half_step_m**2
        rise = -np.cos(step) if self.swing <= 0.5 else np.cos(step + 2 * np.pi * (self.swing - 0.5))
        rise += self.limp * np.cos(step / 2)
        pelvis[:, Z] = going * (self.bounce_m * size * style.factor(0.2) * rise - sink_m)
        pelvis[:, Y] = going * 0.02 * size * np.cos(step / 2 - np.pi / 2)
        pelvis[:, X] += going * 0.008 * style.factor(0.4) * np.sin(step)

        angles = self._upper_body(actor, style, step / 2, going)
        toes_down = 35 * min(1, 0.5 + abs(speed_m_s) / 2)
        angles[:, columns("foot")] -= toes_down * lifted
        angles[:, columns("foot")] -= 400 * self.heel_m * going[:, None]
        joints = _solve_legs(angles, pelvis, feet_x, feet_z, actor)
        joints[..., Z] += self.heel_m * going[:, None]
        if self.course:
            stagger = going[:, None] * smooth_noise(actor.rng, times_s, 0.6, 2)
            self.course.steer(joints, headings_rad, feet_frames, stagger)
        return Movement(joints, turn_rad=headings_rad[-1])

    def _upper_body(self, actor: Actor, style: Style, stride: Array, going: Array) -> Array:
        arms = self.arm_swing_deg * style.factor(0.25)
        swing = {"left_arm": -arms, "right_arm": arms, "twist": 0.2 * arms}
        trail = {"left_elbow": -0.6 * arms, "right_elbow": 0.6 * arms}
        carriage = vector(self.carriage or {}) + vector({"elbow": 0.5 * arms})
        standing, gains = actor.pose(STANDING), style.gains()

        def angles(stride: Array, going: Array, settled: Array) -> Array:
            added = (
                np.outer(np.cos(stride), vector(swing))
                + np.outer(np.cos(stride - 0.5), vector(trail))
                + np.outer(np.sin(stride), vector({"side_bend": 1.2 + 6 * self.limp}))
                + np.outer(np.sin(2 * stride), vector({"lean": -0.8, "nod": 1.5}))
            )
            return standing + (np.outer(settled, carriage) + going[:, None] * added) * gains

        settled = ease(np.minimum(stride - stride[0], stride[-1] - stride) / 6)
        return in_batches(angles, stride, going, settled)


@dataclass(frozen=True, kw_only=True)
class Jumping:
    """Jumps with both feet: free flight, and a spring in the legs between."""

    name: str = "jump"
    height_m: float = 0.15
    ground_s: float = 0.5
    jumps: int = 3
    length_m: float = 0.0
    arms: Pose | None = None
    """What the arms do at the top of a jump."""
    starts: tuple[str, ...] = (STANDING,)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        style = Style(actor, self.name)
        height_m = self.height_m * style.amplitude * style.factor(0.15)
        flight_s = (8 * height_m / GRAVITY_M_S2) ** 0.5
        ground_s = self.ground_s / style.tempo
        period_s, ends_s = flight_s + ground_s, ground_s + 0.4
        count = max(1, round((duration_s - ends_s) / period_s)) if duration_s else self.jumps
        natural_s = count * period_s + ends_s
        times_s = pose_times_s(duration_s or natural_s)
        clock_s = style.cycles(times_s, natural_s, 0.03)
        going = ease(np.minimum(clock_s, natural_s - clock_s) / (0.2 + 0.6 * ground_s))
        done, part_s = np.divmod(clock_s - 0.2, period_s)
        flown_s = np.clip(part_s - ground_s, 0, None) * ((done >= 0) & (done < count))
        take_off_m_s = GRAVITY_M_S2 * flight_s / 2
        dip_m = take_off_m_s * ground_s / np.pi * np.sin(np.pi * np.minimum(part_s / ground_s, 1))
        deepest_m = 0.25 * actor.person.height_m

        pelvis = np.zeros((len(times_s), 3))
        air_m = flown_s * (take_off_m_s - GRAVITY_M_S2 * flown_s / 2)
        dip_m = going * deepest_m * np.tanh(dip_m / deepest_m)
        feet_x = self.length_m * (np.clip(done, 0, count) + ease(flown_s / flight_s))
        pelvis[:, X], pelvis[:, Z] = feet_x - 0.25 * dip_m, air_m - dip_m
        airborne = np.sin(np.pi * flown_s / flight_s) ** 2
        reach = going * (0.5 + 0.5 * np.cos(2 * np.pi * (part_s - ground_s - 0.1) / period_s))
        angles = np.outer(dip_m, vector({"lean": 85, "arm": -70}))
        angles += np.outer(reach, vector(self.arms or {"arm": 30, "elbow": 40}))
        standing = actor.pose(STANDING)
        angles *= style.gains()
        angles += standing
        angles[:, columns("foot")] -= 30 * airborne[:, None]
        feet_z = air_m + 0.03 * airborne
        return Movement(_solve_legs(angles, pelvis, feet_x[:, None], feet_z[:, None], actor))


def _solve_legs(angles: Array, pelvis: Array, feet_x: Array, feet_z: Array, actor: Actor) -> Array:
    """Bend the legs to reach the feet. Pelvis and feet are measured from where they stood."""
    height_m = actor.person.height_m
    leg_m = LEG_LENGTH * height_m
    resting_knee = np.radians(actor.pose(STANDING)[columns("knee")][0])
    standing_m = leg_m * np.cos(resting_knee / 2)
    ahead_m, below_m = feet_x - pelvis[:, X, None], standing_m + pelvis[:, Z, None] - feet_z
    # A knee never snaps straight: near full stretch the heel leaves the floor instead.
    slack = (standing_m - np.hypot(ahead_m, below_m)) / leg_m
    slack = (slack + np.hypot(slack, 0.02) - 0.02 / (1 + (slack / 0.02) ** 2)) / 2
    knee = 2 * np.arccos(np.clip(standing_m / leg_m - slack, 0.1, 1))
    knee = gaussian_filter1d(knee, 0.02 * POSE_RATE_HZ, axis=0, mode="nearest")
    angles[:, columns("knee")] = np.degrees(knee)
    angles[:, columns("thigh")] = np.degrees(np.arctan2(ahead_m, below_m) + knee / 2)
    pelvis = pelvis + np.array([0, 0, standing_m + ANKLE_HEIGHT * height_m])
    joints = forward_kinematics(angles, height_m)
    joints += pelvis[:, None].astype(np.float32)
    return joints
