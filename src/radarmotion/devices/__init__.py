"""Sources of frames in real time: one folder a device, with its emulator."""
