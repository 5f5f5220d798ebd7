"""Executes the chapters and renders the book. Only ``cli`` imports this package."""


class BookError(Exception):
    """A fault that the user can mend. The command prints it without a traceback."""
