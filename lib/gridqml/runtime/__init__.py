"""Where work runs, and where its random numbers come from."""

from gridqml.runtime.parallel import in_parallel
from gridqml.runtime.progress import progress
from gridqml.runtime.streams import Stream

OFFLINE = "GRIDQML_OFFLINE"
"""While this variable is set, no real quantum machine is used. A build sets it."""

__all__ = ["Stream", "in_parallel", "progress"]
