"""From frames of samples to range-time, range-Doppler and micro-Doppler maps."""
