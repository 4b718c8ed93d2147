"""Who is where, and the maps of each person alone. A place on the floor is `x + 1j * y`."""
