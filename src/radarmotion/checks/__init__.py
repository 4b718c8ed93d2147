"""What can be wrong with a config or a recording, and its fix."""
