"""The command line, which saves a checkpoint after one step and then waits to be killed."""

import time

from radarmotion.cli import main
from radarmotion.nn import checkpoint, loop

if __name__ == "__main__":
    save = checkpoint.Checkpoint.save
    checkpoint.Checkpoint.save = lambda *arguments: (save(*arguments), time.sleep(600))
    loop.CHECKPOINT_EVERY_S = 0
    main()
