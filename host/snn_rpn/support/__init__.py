"""Small parts that know nothing of recordings or of the network."""
