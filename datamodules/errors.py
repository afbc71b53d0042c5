"""The errors that are the user's to mend. The command line prints them and exits with 2."""


class InputError(Exception):
    """Bad input. The message names the cause and the remedy."""


class UnsupportedError(InputError):
    """A sound recipe that these data or this install cannot support. A sweep skips it."""
