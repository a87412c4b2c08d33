"""The errors that the command line reports without a traceback."""


class UserError(ValueError):
    """A mistake of the user's. The message names the cause and the fix in one or two lines."""
