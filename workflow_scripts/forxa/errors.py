class ForxaError(Exception):
    """An error in the user's input or environment. The command line prints it without a traceback."""
