"""The defaults of a box's patch, where the command line can read them without loading NumPy."""

PADDING = 0.2  # on each side, as a share of the box's width or height
PATCH_PX = 64
