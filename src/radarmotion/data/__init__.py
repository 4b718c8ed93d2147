"""Indexes, samples, preprocessing, the feature cache, augmentation and splicing."""
