"""TI's DCA1000 capture card, and its emulator."""
