"""Options under headings in `--help`. Typer does that only with Rich, which is slow to import."""

from inspect import getmodule
from typing import Any

from typer.core import TyperCommand

MAX_UNGROUPED = 10

SHARED_HEADINGS = {
    "Radar": "--card --serial --board --wait --stall --max-delay",
    "Data": "--where --pattern --idle --config --zone --zones --track --empty-room --keep-static",
    "Model": "--model --method --preset --input --base --remove",
    "Training": "--steps --minutes --until-plateau --enroll-only --batches",
    "Events": "--grammar --causal --threshold --report-unknown",
    "Keeping and sending": "--log --save-takes --disk-limit-mb --mqtt --webhook --name",
    "Computing": "--seed --device --workers --scheduler --cache",
    "Output": "--out --format --features --picture --force --json",
}
"""The module of a command adds to these, or moves a flag, with `HEADINGS` of the same form."""


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        own = getattr(getmodule(self.callback), "HEADINGS", {})
        groups = [*SHARED_HEADINGS.items(), *own.items()] * (len(self.params) > MAX_UNGROUPED)
        heading_of = {flag: heading for heading, flags in groups for flag in flags.split()}
        sections: dict[str, list[Any]] = {
            heading: [] for heading in ("Arguments", "Options", *own, *SHARED_HEADINGS)
        }
        for param in self.get_params(ctx):
            usual = "Arguments" if param.param_type_name == "argument" else "Options"
            # What must be given comes first, whatever it is about.
            heading = usual if param.required else heading_of.get(param.opts[0], usual)
            sections[heading].append(param.get_help_record(ctx))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
