"""A radar with no serial port that nobody is there to set up again."""

from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.dca1000.wire import Command
from radarmotion.devices.feed import Block

PROVING_FRAMES = 50
"""Well over the number that `AlignmentCheck` needs to see that frames are shifted."""


class UnattendedRadar(Radar):
    """Arms the card again after each `wait_s` of silence: one that lost power has forgotten it.

    The radar may have run on meanwhile, so the first frames of each later run are only checked.
    """

    _runs = 0

    def read(self) -> Block:
        return self._if_proven(super().read())

    def drain(self) -> Block:
        return self._if_proven(super().drain())

    def recover(self, silent_s: float) -> bool:
        if silent_s < self._wait_s:
            return False
        self._stop_waiting()
        return True

    def _stop_waiting(self) -> None:
        self._prepare_card()
        self._card.command(Command.START)

    def _prepare_card(self) -> None:
        self._runs += 1
        super()._prepare_card()

    def _if_proven(self, block: Block) -> Block:
        is_in_doubt = self._runs > 1 and block.frames and block.first_frame < PROVING_FRAMES
        return Block() if is_in_doubt else block
