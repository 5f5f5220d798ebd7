"""Grids by name, and the equations that pandapower builds for them."""

import copy
import difflib
import inspect
import warnings
from dataclasses import dataclass

import numpy as np
import pandapower as pp
import pandapower.networks
from pandapower.auxiliary import pandapowerNet

from gridqml.grid.equations import Equations, read_equations


@dataclass(frozen=True, eq=False)
class Grid:
    """A network whose base case has a solution.

    Attributes:
        name: What the grid was loaded as.
        net: The pandapower network, solved. After a change to it, pass it to ``load_grid`` again.
        equations: What the batched solver needs, or None if the network holds something that
            only pandapower models.
    """

    name: str
    net: pandapowerNet
    equations: Equations | None

    @property
    def load_rows(self) -> np.ndarray:
        """The positions in ``net.load`` of the loads that are in service and have supply."""
        supplied = self.net.res_bus.vm_pu.loc[self.net.load.bus].notna().to_numpy()
        return np.flatnonzero(self.net.load.in_service.to_numpy(bool) & supplied)

    @property
    def load_buses(self) -> np.ndarray:
        """The positions in ``net.bus`` of those loads' buses."""
        return self.net.bus.index.get_indexer(self.net.load.bus)[self.load_rows]


def _four_bus() -> pandapowerNet:
    """Grainger and Stevenson's system, without its generator and the slack bus's load."""
    net = pandapower.networks.case4gs()
    net.gen = net.gen.iloc[:0]
    net.load = net.load[~net.load.bus.isin(net.ext_grid.bus)].reset_index(drop=True)
    return net


_NAMED = {"4-bus": _four_bus, "33-bus": pandapower.networks.case33bw} | {
    name: make
    for name, make in inspect.getmembers(pandapower.networks, inspect.isfunction)
    if make.__module__.startswith("pandapower.networks.")
    and all(
        p.default is not p.empty or p.kind is p.VAR_KEYWORD
        for p in inspect.signature(make).parameters.values()
    )
}


def load_grid(source: str | pandapowerNet) -> Grid:
    """Load ``"4-bus"``, ``"33-bus"``, a network of ``pandapower.networks`` by name, or a net.

    A net is copied, and the caller's is left as it is.
    """
    if isinstance(source, pandapowerNet):
        name, net = source.name or "unnamed grid", copy.deepcopy(source)
    elif isinstance(source, str) and source in _NAMED:
        name, net = source, _NAMED[source]()
    else:
        (nearest,) = difflib.get_close_matches(str(source), _NAMED, n=1, cutoff=0)
        raise ValueError(f"There is no grid named {source!r}. Did you mean {nearest!r}?")

    slack_generators = net.gen.slack & net.gen.in_service
    if not net.ext_grid.in_service.any() and not slack_generators.any():
        raise ValueError(f"The grid {name!r} has no slack bus in service.")
    if not run_pandapower(net):
        raise ValueError(f"The base case of the grid {name!r} does not converge.")
    return Grid(name, net, read_equations(net))


def run_pandapower(net: pandapowerNet, **options: object) -> bool:
    """Solve a net in place with pandapower's own Newton–Raphson. Returns whether it converged."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a case with no solution meets singular matrices
        try:
            pp.runpp(net, numba=False, lightsim2grid=False, max_iteration=30, **options)
        except pp.LoadflowNotConverged:
            return False
    return True
