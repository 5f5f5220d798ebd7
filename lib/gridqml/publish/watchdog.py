"""Ties a process, and all that it starts, to the build: however the build ends, they end too.

A build that gets SIGKILL cannot tidy up, but the system closes its pipes. So a watchdog in the
process's group waits on such a pipe, and then ends the group.
"""

import os
import subprocess
import threading

# SIGTERM comes first, so that joblib's tracker, which ignores it, can free the shared memory.
# The watchdog is forked twice, because a kernel that shuts down waits for its own children.
_WATCH = """exec 3<&0
watch() { trap '' INT TERM; read -r _ <&3 || { kill -s TERM 0; sleep 1; }; kill -s KILL 0; }
(watch &) >/dev/null 2>&1
exec "$@" </dev/null 3<&-"""


def watched(command: list[str]) -> list[str]:
    """The command with its watchdog. Start it in a new session, with ``Watchdog.end`` as stdin."""
    return ["/bin/sh", "-c", _WATCH, "sh", *command] if os.name == "posix" else command


class Watchdog:
    """The pipe that a watchdog waits on.

    Attributes:
        process: Windows has no watchdog, so there ``stop`` ends this process itself.
    """

    def __init__(self) -> None:
        self.process: subprocess.Popen | None = None
        reading, writing = os.pipe()
        self.end, self._held = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
        self._lock = threading.Lock()

    def stop(self, gently: bool) -> None:
        """End whatever still runs: at once, or ``gently``, with a second's notice."""
        with self._lock:
            if not (gently or self._held.closed):
                self._held.write(b"\n")
            self._held.close()
            self.end.close()
        if self.process and os.name != "posix":
            self.process.kill()
