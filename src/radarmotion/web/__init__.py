"""The web page: watch live, correct labels and teach motions."""
