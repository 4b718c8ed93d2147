"""TI's DCA1000 capture card, the radar's serial console, and their emulator."""
