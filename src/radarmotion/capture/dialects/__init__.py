"""One parser for each way in which radar configs are written."""
