"""Where work runs, and where its random numbers come from."""

from gridqml.runtime.parallel import in_parallel
from gridqml.runtime.streams import Stream

__all__ = ["Stream", "in_parallel"]
