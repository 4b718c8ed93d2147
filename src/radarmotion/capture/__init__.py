"""Config dialects, byte layouts, lazy recordings and the takes that we write."""
