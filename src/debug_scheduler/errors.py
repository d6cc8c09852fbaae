"""The error that users are meant to read."""


class UserError(Exception):
    """Bad input or a bad environment. The message names the file, field and cause.

    The command line prints it without a traceback and exits with status 2.
    """
