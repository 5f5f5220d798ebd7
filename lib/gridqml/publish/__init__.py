"""Executes the chapters and renders the book. Nothing else imports this package."""


class BookError(Exception):
    """A fault that the user can mend. The command prints it without a traceback."""
