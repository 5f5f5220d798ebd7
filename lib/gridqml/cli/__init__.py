"""The ``gridqml`` command."""

from gridqml.cli.commands import main

__all__ = ["main"]
