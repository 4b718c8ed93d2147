"""Events in seconds, label files, the grammar, the decoder and segment metrics."""
