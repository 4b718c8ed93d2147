"""The vector FFT. Only `range_doppler` and `vectors` may be imported from outside."""
