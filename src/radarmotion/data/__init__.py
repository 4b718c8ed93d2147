"""Indexes, `Dataset` and the feature cache."""
