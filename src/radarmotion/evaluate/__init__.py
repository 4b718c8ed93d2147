"""Leak-free protocols and their scores."""
