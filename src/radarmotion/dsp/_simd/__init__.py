"""The vector FFT. Nothing outside this package depends on how vectors are compiled."""
