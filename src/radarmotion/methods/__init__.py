"""The default method, and the two papers' methods."""
