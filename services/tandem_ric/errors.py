"""The error that users are meant to read."""


class InputError(Exception):
    """Something the user gave is wrong. The message names the file or field, and the cause."""


class PluginError(InputError):
    """A slicer, oracle or learner gave a result that cannot be used."""


class UnreachableError(InputError):
    """A service is not there or not ready, so the same call may work later."""
