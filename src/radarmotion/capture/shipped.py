"""The configs that come with radarmotion. Their names work wherever a config's path does."""

from pathlib import Path

SHIPPED_CONFIGS = {path.stem: path for path in sorted(Path(__file__).parent.glob("configs/*"))}


def or_shipped(path: Path) -> Path:
    """`path`, unless there is no such file and it is the name of a shipped config."""
    return path if path.is_file() else SHIPPED_CONFIGS.get(str(path), path)
