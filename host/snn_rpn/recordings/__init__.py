"""Recordings: which part of a file to read, a reader for each format, and what a file holds."""
