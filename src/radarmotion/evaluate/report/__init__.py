"""The files that an evaluation is written to."""
