"""The one error that users are meant to read."""


class InputError(Exception):
    """A file, folder or setting cannot be used. The message names it and the cause."""
