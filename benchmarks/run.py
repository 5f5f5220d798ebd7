"""Prints each fast path's speed beside its peer's, on one thread. Name races to run only those."""

import os
import statistics
import sys

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")

from races import RACES

if __name__ == "__main__":
    known = {make.__name__: make for make in RACES}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no race {unknown.pop()!r}. The races are: {', '.join(known)}.")
    print("| Work | Peer | Ours | The peer's | Ratio (range) | Target |\n|---|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or known:
        race = known[name]()
        ours, peer, ratios = race.run()
        ratio = statistics.median(ratios)
        target = (
            f"{race.target:,}×{'' if ratio >= race.target else ', missed'}" if race.target else ""
        )
        print(
            f"| {race.work} | {race.peer_name} | {1e3 * ours:,.2f} ms | {1e3 * peer:,.0f} ms | "
            f"{ratio:,.0f}× ({min(ratios):,.0f} to {max(ratios):,.0f}) | {target} |",
            flush=True,
        )
