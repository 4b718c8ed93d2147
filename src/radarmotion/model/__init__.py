"""What a method is, the registry of methods, and the model file."""
