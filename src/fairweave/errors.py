"""The error and the warning that fairweave raises on purpose."""


class InputError(ValueError):
    """The data or an option cannot be used. The message is one line that names the cause."""


class FairweaveWarning(UserWarning):
    """The result is valid, but falls short of what was asked in the way the message says."""
