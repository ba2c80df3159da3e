"""Errors that are shown to the user as one line, without a traceback."""


class InputError(Exception):
    """Something the user gave is wrong. The message names the file or field, and the cause."""


class PluginError(InputError):
    """A slicer, oracle or learner returned an invalid result."""


class UnreachableError(InputError):
    """A service did not answer or is not ready, so the same call may succeed later."""
