"""The JSON file of TI's DCA1000 command-line tool, which says how words were saved."""

from dataclasses import dataclass, field
from typing import Self

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.settings import RadarConfig, undecodable
from radarmotion.core.errors import ConfigError

_LANES = {1: 4, 2: 2}


@dataclass(frozen=True)
class CaptureSettings:
    lanes: int | None
    reordered: bool
    msb_toggled: bool
    file_prefix: str = field(compare=False)

    @classmethod
    def from_json(cls, document: Table) -> Self:
        card = document.table("DCA1000Config")
        words = card.table("dataFormatConfig", {})
        if "lvdsMode" in card and card.whole("lvdsMode") not in _LANES:
            raise ConfigError("Expected lvdsMode 1 (four lanes) or 2 (two lanes). Correct it.")
        # TI's tool reorders unless told not to. A JSON without this table is another program's.
        reordered = words.flag("reorderEnable", "dataFormatConfig" in card)
        return cls(
            lanes=_LANES.get(card.whole("lvdsMode", 0)),
            reordered=reordered,
            msb_toggled=reordered and words.flag("MSBToggle", False),
            file_prefix=card.table("captureConfig", {}).text("filePrefix", ""),
        )

    def applied_to(self, config: RadarConfig) -> RadarConfig:
        layout = config.layout
        if self.lanes not in (None, layout.card_lanes) and (layout.lanes != 1 or layout.scrambled):
            problem = undecodable(
                f"The radar sends on {layout.card_lanes} lanes, but the capture JSON set the card "
                f"to {self.lanes} (a lane mismatch).",
                f"Record again with lvdsMode {1 if layout.card_lanes == 4 else 2}. If that JSON "
                "belongs to another recording, move it out of the folder.",
                "lane-mismatch",
            )
            return config.with_problems(problem)
        if (self.reordered and layout.scrambled) or (self.msb_toggled and layout.bits != 16):
            message = (
                "The capture JSON reorders scrambled words or toggles the top bit of short ones, "
                "which is not decoded."
            )
            fix = "Record with reorderEnable 0 and MSBToggle 0."
            return config.with_problems(undecodable(message, fix))
        return config.with_layout(reordered=self.reordered, offset_binary=self.msb_toggled)
