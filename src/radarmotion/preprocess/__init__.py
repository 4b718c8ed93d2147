"""Regridding, normalising, cropping, augmenting and splicing."""
