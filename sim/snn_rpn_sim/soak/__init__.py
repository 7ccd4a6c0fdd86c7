"""The random regression: cores of any legal shape, given random streams, against the golden model."""
