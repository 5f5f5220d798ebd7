"""Times two ways of doing one job, side by side."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Job = Callable[[], object]


@dataclass(frozen=True)
class Race:
    """A job of ours beside a peer's. Building one checks that both give the same answer.

    Attributes:
        peer_share: The share of the work that ``peer`` does, where all of it would take minutes.
    """

    work: str
    peer_name: str
    target: float
    ours: Job
    peer: Job
    peer_share: float = 1.0

    def run(self, rounds: int = 3) -> tuple[float, float, list[float]]:
        """The median seconds of each side, and each round's ratio. The sides take turns."""
        pairs = [
            (_seconds(self.ours), _seconds(self.peer) / self.peer_share) for _ in range(rounds)
        ]
        ours, peer = (statistics.median(side) for side in zip(*pairs, strict=True))
        return ours, peer, [theirs / own for own, theirs in pairs]


def _seconds(job: Job) -> float:
    """The mean of as many calls as fill half a second."""
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < 0.5:
        job()
        calls += 1
    return elapsed / calls
