"""One command a file. Each offers a function named `command`."""
