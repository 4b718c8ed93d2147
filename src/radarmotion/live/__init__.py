"""The capture card, the serial port, the stream and their stand-ins."""
