from pathlib import Path
from typing import Annotated

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.results import say_saved
from radarmotion.cli.values import option


def command(
    model: options.Model,
    out: Annotated[Path, option("--out F.onnx", "The file to write.")],
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a model as one ONNX file, whose network other tools can run."""
    check_output(out, force, file_kinds.MODEL)
    recognizer = rm.Recognizer.load(model)
    recognizer.export(out, force)
    say_saved(recognizer, out, as_json)
