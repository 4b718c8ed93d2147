from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radarmotion.cli import options
from radarmotion.cli.output import say_json


def command(
    path: Annotated[Path, Argument(metavar="PATH", help="A take, config, data set or model.")],
    config: options.Config = None,
    where: options.Where = None,
    pattern: options.Pattern = None,
    idle: options.Idle = None,
    sheet: Annotated[
        Path | None, Option("--sheet", metavar="F.png", help="Draw a data set's contact sheet.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Describe a file or a data set, and say what is wrong with it and how to mend it."""
    from radarmotion.cli.inspection import DatasetOptions, inspect_path, say_findings

    dataset_options = DatasetOptions(where or (), pattern, idle or (), sheet)
    findings = inspect_path(path, config, dataset_options, force)
    if as_json:
        say_json(findings.to_json())
    else:
        say_findings(findings)
