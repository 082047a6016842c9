"""The errors that reach a user as one line, with no traceback."""


class PerchError(Exception):
    """Something failed that the input does not explain. The command exits with 1."""

    exit_status = 1


class InputError(PerchError):
    """A file, key or option is wrong. The message names it, and the cure."""

    exit_status = 2
