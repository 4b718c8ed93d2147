"""The serial console of TI's firmware, a board that sends points over USB, and their emulator."""
