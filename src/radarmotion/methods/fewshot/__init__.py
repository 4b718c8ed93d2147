"""Methods that learn a class from a few examples, one a file."""
