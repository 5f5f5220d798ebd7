"""All that we read of pandapower's private state, which a power flow leaves on a net.

pandapower promises none of it, so this is the module to check after an upgrade.
"""

from typing import Any

import numpy as np
from pandapower import auxiliary
from pandapower.auxiliary import pandapowerNet
from pandapower.pypower.idx_brch import BR_R, BR_X

from gridqml.runtime.machine_code import cache_on_disk

# Every power flow calls some of these, and numba would load them from its cache unchecked.
for _name in ("get_values", "set_elements_oos", "set_isolated_buses_oos"):
    cache_on_disk(getattr(auxiliary, _name, None))


def solved_case(net: pandapowerNet) -> dict[str, Any]:
    """The nodes and branches in service, in PYPOWER's tables, with their admittance matrices."""
    return net._ppc["internal"]


def node_of_bus(net: pandapowerNet) -> tuple[np.ndarray, int]:
    """The node of each bus id, and how many nodes there are. Those in service come first."""
    return net._pd2ppc_lookups["bus"], len(net._ppc["bus"])


def lines(net: pandapowerNet) -> tuple[np.ndarray, np.ndarray]:
    """Which lines are in service, and their rows among the solved case's branches."""
    in_service = solved_case(net)["branch_is"]
    first, last = net._pd2ppc_lookups["branch"].get("line", (0, 0))
    return in_service[first:last], (np.cumsum(in_service) - 1)[first:last][in_service[first:last]]


def impedances(net: pandapowerNet) -> np.ndarray:
    """Every branch's resistance and reactance in per unit: (2, branches)."""
    return net._ppc["branch"][:, [BR_R, BR_X]].real.T


def iterations(net: pandapowerNet) -> int:
    """How many steps the last power flow took."""
    return net._ppc.get("iterations") or 0


def has_varying_equations(net: pandapowerNet) -> bool:
    """Whether options saved with the net make the equations depend on the solution."""
    names = "enforce_p_lims", "enforce_q_lims", "distributed_slack", "tdpf"
    return any(net._options.get(name) for name in names)
