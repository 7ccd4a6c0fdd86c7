class UserError(ValueError):
    """A mistake in what the user gave. The message is one line that names the cause."""
