"""The continuous-recognition Transformer and its comparisons, one a file."""
