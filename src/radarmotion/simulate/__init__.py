"""Bodies, motions, echoes and whole studies."""
