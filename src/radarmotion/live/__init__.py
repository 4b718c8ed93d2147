"""Watching and recording any device."""
