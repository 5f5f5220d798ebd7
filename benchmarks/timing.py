"""Times several ways of doing one job, side by side."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Job = Callable[[], object]


@dataclass(frozen=True)
class Race:
    """A job of ours beside its peers'. Building one checks that all give the same answer.

    Attributes:
        peers: Every way to do the job with another tool, by name.
        peer_share: The share of the work that a peer does, where all of it would take minutes.
        first_seconds: The first call, with any compiling, of some peers and of ``ours``. That
            of ``ours, once`` is the first after installing.
    """

    work: str
    target: float
    ours: Job
    peers: Mapping[str, Job]
    peer_share: float = 1.0
    first_seconds: Mapping[str, float] = field(default_factory=dict)

    def run(self, rounds: int) -> dict[str, object]:
        """Against the fastest peer: the median seconds, and each round's ratio. All take turns."""
        heat = {name: seconds(job, 0.2) for name, job in self.peers.items()}
        for name, taken in heat.items() if len(heat) > 1 else ():
            first = (
                f", first call {self.first_seconds[name]:.3g} s"
                if name in self.first_seconds
                else ""
            )
            print(f"    {name}: {taken / self.peer_share:.3g} s{first}", flush=True)
        finalists = [name for name in heat if heat[name] < 1.3 * min(heat.values())]
        ours, theirs = [], {name: [] for name in finalists}
        for _ in range(rounds):
            ours.append(seconds(self.ours))
            for name, times in theirs.items():
                times.append(seconds(self.peers[name]) / self.peer_share)
        peer = min(theirs, key=lambda name: statistics.median(theirs[name]))
        ratios = [other / own for own, other in zip(ours, theirs[peer], strict=True)]
        return {
            "work": self.work,
            "peer": peer,
            "our_seconds": statistics.median(ours),
            "peer_seconds": statistics.median(theirs[peer]),
            "ratio": statistics.median(ratios),
            "lowest": min(ratios),
            "highest": max(ratios),
            "target": self.target,
            "our_first_seconds": self.first_seconds.get("ours"),
            "our_install_seconds": self.first_seconds.get("ours, once"),
            "peer_first_seconds": self.first_seconds.get(peer),
        }


def seconds(job: Job, fill: float = 0.4) -> float:
    """The mean of as many calls as fill that many seconds."""
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < fill:
        job()
        calls += 1
    return elapsed / calls
