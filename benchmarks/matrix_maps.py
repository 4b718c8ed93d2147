"""Rows of the matrix: from raw takes to maps and pictures."""

from functools import partial
from pathlib import Path

import matrix_inputs as made
import numpy as np
import xarray
from maps import SHAPES
from matplotlib.figure import Figure
from matrix_case import Case, page, require
from matrix_plain import frames_of, maps_of

import radarmotion as rm
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.feature_files import plan_jobs, write_all


def same_map(ours: np.ndarray, plain: np.ndarray) -> None:
    """Up to the scale. The plain windows and range gate differ a little from ours."""
    require(ours.shape == plain.shape, f"its shape is {plain.shape}, not {ours.shape}")
    gaps_db = ours - plain
    gap_db = np.median(abs(gaps_db - np.median(gaps_db)))
    require(gap_db < 0.5, f"the median cell differs by {gap_db:.2f} dB")


def write_maps(paths: list[Path], out: str) -> Path:
    for _, error in write_all(plan_jobs(paths, [Kind.MICRO_DOPPLER], Path(out)), None, rm.Scene()):
        assert error is None, error
    return Path(out).absolute()


def one_map(kind: Kind, shape: str, inputs: Path, size: int) -> Case:
    waveform = SHAPES[shape]
    path = made.raw_take(inputs, shape, waveform, 50 * size)
    compute = getattr(rm, kind.replace("-", "_"))
    visit = page(path.parent, None, "GET", "recording", params={"path": path.name})
    return Case(
        f"{50 * size} frames",
        "NumPy and SciPy",
        lambda: np.concatenate([*maps_of(frames_of(path, waveform), waveform, kind)])[-4:],
        lambda: compute(rm.open(path)).values[-4:],
        ["features", path, "--kind", kind, "--out", "map.npy"],
        visit if kind == Kind.MICRO_DOPPLER else None,
        same_map,
    )


def many_maps(inputs: Path, size: int) -> Case:
    paths = made.many_raw_takes(inputs, 20 * size)

    def plain() -> np.ndarray:
        for path in paths:
            power_db = np.concatenate([*maps_of(frames_of(path, made.SMALL), made.SMALL)])
            xarray.DataArray(power_db).to_netcdf(f"{path.stem}.nc", engine="h5netcdf")
        return power_db

    def agree(folder: Path, plain: np.ndarray) -> None:
        same_map(xarray.load_dataarray(folder / f"{paths[-1].stem}.micro-doppler.nc").values, plain)

    python, command = partial(write_maps, paths, "maps"), ["features", *paths, "--out", "maps"]
    return Case(
        f"{len(paths)} takes", "NumPy, SciPy and xarray", plain, python, command, agree=agree
    )


def picture(inputs: Path, size: int) -> Case:
    path = made.raw_take(inputs, "small", made.SMALL, 900 * size)

    def plain() -> None:
        power_db = np.concatenate([*maps_of(frames_of(path, made.SMALL), made.SMALL)])
        figure = Figure(figsize=(10, 4))
        figure.colorbar(figure.subplots().imshow(power_db.T, aspect="auto"))
        figure.savefig("plain.png", dpi=150)

    python, command = partial(write_maps, [path], "map.png"), ["features", path, "--out", "map.png"]
    return Case(f"{36 * size} s", "NumPy, SciPy and Matplotlib", plain, python, command)


ROWS = {
    **{str(kind): partial(one_map, kind, "standard") for kind in POWER_KINDS},
    **{
        f"{kind}-{shape}": partial(one_map, kind, shape)
        for kind in (Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER)
        for shape in ("odd", "real", "3-tx")
    },
    "features-files": many_maps,
    "picture": picture,
}
