"""The errors that users are meant to read. Each message is one sentence that names the cause."""


class UafError(Exception):
    """Base of every error that is the user's to fix."""


class InputError(UafError, ValueError):
    """A recording, photo, data set or option cannot be used."""


class ModelError(UafError):
    """A model cannot be found, fetched or read."""
