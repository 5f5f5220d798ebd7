"""The power-flow equations of a network, on pandapower's sparse admittance matrix.

pandapower's nodes are not the rows of ``net.bus``: closed switches fuse buses, some elements add
nodes, and buses without supply drop out. Here the nodes are ordered PQ, PV, slack, so that the
unknowns are two slices. Arrays hold a column for each case.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pandapower.auxiliary import pandapowerNet
from pandapower.pypower import idx_brch, idx_bus
from pandapower.pypower.makeBdc import makeBdc
from pandapower.pypower.makeSbus import makeSbus
from scipy import sparse
from scipy.sparse.linalg import spsolve

from gridqml.grid import pandapower_internals as internals
from gridqml.grid.factor import Factor, Rows, by_rows, determinant_sign, factorise

_UNMODELLED = ("svc", "tcsc", "ssc", "vsc", "vsc_stacked", "vsc_bipolar", "bus_dc", "line_dc")


class Network(NamedTuple):
    """The fields of ``Equations`` with these names, as plain arrays."""

    admittance: Rows
    n_pq: int
    n_free: int
    generation: np.ndarray
    zip_shares: np.ndarray


@dataclass(frozen=True, eq=False)
class Equations:
    """S(V) = V · conj(Y V) = generation − demand(abs(V)), in per unit."""

    admittance: sparse.csr_array  # (nodes, nodes)
    n_pq: int  # the first nodes: their magnitude is unknown
    n_free: int  # the PQ and PV nodes: their angle is unknown
    generation: np.ndarray  # (nodes, 1), of the generators that hold a voltage
    other_demand: np.ndarray  # (nodes, 1), of all else but the loads and static generators
    load_to_node: sparse.csr_array  # (nodes, loads), from MW to per unit, with each load's scaling
    sgen_to_node: sparse.csr_array  # (nodes, static generators), likewise
    line_loading: sparse.csr_array  # (2 · lines, nodes), from voltages to each end's current in %
    line_currents: sparse.csr_array  # (lines, nodes), from voltages to the current at its start
    line_starts: np.ndarray  # (lines,), the node there
    zip_shares: np.ndarray | None  # (2, 2, nodes, 1): constant current or impedance, of P or Q
    base: np.ndarray  # (nodes, 1), the base case's complex voltage
    flat_angle: np.ndarray  # (nodes, 1): the slack's angle, turned by the transformers' shifts
    node_of_bus: np.ndarray  # (rows of net.bus,), -1 without supply

    def demand(
        self, p_mw: np.ndarray, q_mvar: np.ndarray, sgen_p_mw: np.ndarray, sgen_q_mvar: np.ndarray
    ) -> np.ndarray:
        """From each element's power (elements, cases) to each node's P and Q (2, nodes, cases)."""
        others = np.ones((1, p_mw.shape[1]))
        powers = np.concatenate([p_mw, sgen_p_mw, q_mvar, sgen_q_mvar, others])
        return (self._to_demand @ powers).reshape(2, len(self.base), -1)

    @cached_property
    def _to_demand(self) -> sparse.csr_array:
        both = sparse.hstack([self.load_to_node, -self.sgen_to_node])
        others = parts(self.other_demand).reshape(-1, 1)
        return sparse.hstack([sparse.block_diag([both, both]), sparse.csr_array(others)], "csr")

    def mismatch(self, vm: np.ndarray, va: np.ndarray, demand: np.ndarray) -> np.ndarray:
        """ΔP at the PQ and PV nodes, then ΔQ at the PQ nodes: (unknowns, cases)."""
        if self.zip_shares is not None:
            current, impedance = self.zip_shares
            demand = demand * (1 + current * (vm - 1) + impedance * (vm**2 - 1))
        voltage = polar(vm, va)
        p, q = parts(voltage * (self.admittance @ voltage).conj() - self.generation) + demand
        return np.concatenate([p[: self.n_free], q[: self.n_pq]])

    def jacobian(self, vm: np.ndarray, va: np.ndarray, demand: np.ndarray) -> sparse.csc_array:
        """∂ mismatch / ∂ (angles, magnitudes), with a diagonal block for each case."""
        voltage, y = polar(vm, va), self.admittance.tocoo()
        power = voltage * (self.admittance @ voltage).conj()
        flows = voltage[y.row] * (y.data[:, None] * voltage[y.col]).conj()
        own = power / vm
        if self.zip_shares is not None:
            p, q = demand * (self.zip_shares[0] + 2 * self.zip_shares[1] * vm)
            own += p + 1j * q
        by_angle = np.concatenate([-1j * flows, 1j * power])
        by_magnitude = np.concatenate([flows / vm[y.col], own])
        row, col = (np.r_[ends, np.arange(len(vm))] for ends in (y.row, y.col))

        size, cases = self.n_free + self.n_pq, vm.shape[1]
        first = size * np.arange(cases)
        angles, magnitudes = (self.n_free, 0), (self.n_pq, self.n_free)
        entries = []
        for part, (n_rows, top) in ((np.real, angles), (np.imag, magnitudes)):
            for derivatives, (n_cols, left) in ((by_angle, angles), (by_magnitude, magnitudes)):
                keep = (row < n_rows) & (col < n_cols)
                places = row[keep, None] + top + first, col[keep, None] + left + first
                entries.append((part(derivatives[keep]), *places))
        values, rows, cols = (np.concatenate(each).ravel() for each in zip(*entries, strict=True))
        return sparse.csc_array((values, (rows, cols)), shape=(size * cases,) * 2)

    @cached_property
    def network(self) -> Network:
        """What the compiled iteration reads."""
        shares = np.zeros((2, 2, len(self.base), 1)) if self.zip_shares is None else self.zip_shares
        arrays = self.generation[:, 0].copy(), shares[..., 0].copy()
        return Network(by_rows(self.admittance), self.n_pq, self.n_free, *arrays)

    @cached_property
    def base_factor(self) -> Factor:
        """Gives the Newton step that the base case's Jacobian takes for each case's mismatch."""
        return factorise(self._base_jacobian())

    def as_base_case(self, vm: np.ndarray, va: np.ndarray, demand: np.ndarray) -> np.ndarray:
        """Whether each case's Jacobian has a determinant of the base case's sign.

        The sign changes at the nose, where the normal solutions meet the low-voltage ones.
        """
        cases = ((vm[:, [k]], va[:, [k]], demand[..., [k]]) for k in range(vm.shape[1]))
        return np.array(
            [determinant_sign(self.jacobian(*c)) == self._base_sign for c in cases], bool
        )

    @cached_property
    def _base_sign(self) -> int:
        return determinant_sign(self._base_jacobian())

    def _base_jacobian(self) -> sparse.csc_array:
        demand = self.generation - self.base * (self.admittance @ self.base).conj()
        return self.jacobian(abs(self.base), np.angle(self.base), parts(demand))


def polar(vm: np.ndarray, va: np.ndarray) -> np.ndarray:
    """Complex voltages from magnitudes, and angles in radians."""
    return vm * np.exp(1j * va)


def parts(values: np.ndarray) -> np.ndarray:
    """The real parts and the imaginary parts, along a new first axis."""
    return np.stack([values.real, values.imag])


def read_equations(net: pandapowerNet) -> Equations | None:
    """The equations of a net that was just solved, or None if they would leave something out."""
    case = internals.solved_case(net)
    unmodelled = any(net[table].in_service.any() for table in _UNMODELLED if table in net)
    if unmodelled or "Ybus" not in case or "pq" not in case or internals.has_varying_equations(net):
        return None
    bus, base_mva = case["bus"], case["baseMVA"]
    order = np.r_[case["pq"], case["pv"], case["ref"]]
    n_free = len(order) - len(case["ref"])
    lookup, nodes = internals.node_of_bus(net)
    node_of = np.full(nodes, -1)
    node_of[order] = np.arange(len(order))

    def to_node(name: str) -> tuple[sparse.csr_array, np.ndarray]:
        """The map from a table's MW to the nodes' per unit, and what it gives in the base case."""
        table = net[name]
        nodes = node_of[lookup[table.bus.to_numpy(int)]]
        live = np.flatnonzero((nodes >= 0) & table.in_service.to_numpy(bool))
        scale = table.scaling.to_numpy(float)[live] / base_mva
        matrix = sparse.csr_array((scale, (nodes[live], live)), (len(order), len(table)))
        return matrix, matrix @ (table.p_mw.to_numpy(float) + 1j * table.q_mvar.to_numpy(float))

    (load_to_node, loads), (sgen_to_node, sgens) = to_node("load"), to_node("sgen")

    # The solved case holds each PV node's reactive power and the slack's power. No equation
    # uses those, and they are NaN for a generator with infinite limits.
    demand = (bus[:, idx_bus.PD] + 1j * bus[:, idx_bus.QD]) / base_mva
    generation = makeSbus(base_mva, bus, np.nan_to_num(case["gen"])) + demand
    shares = bus.T[np.array([[idx_bus.CID_P, idx_bus.CID_Q], [idx_bus.CZD_P, idx_bus.CZD_Q]])]

    branch = case["branch"].copy()  # the angles need a reactance, so a resistor's r stands in
    resistors = branch[:, idx_brch.BR_X] == 0
    branch[resistors, idx_brch.BR_X] = branch[resistors, idx_brch.BR_R]
    susceptance, _, shift, *_ = makeBdc(bus, branch)
    susceptance = sparse.csr_array(susceptance.real)[order][:, order]
    flat = np.angle(case["V"][order])
    pull = susceptance[:n_free, n_free:] @ flat[n_free:] + np.ravel(shift).real[order][:n_free]
    flat[:n_free] = spsolve(susceptance[:n_free, :n_free], -pull)

    lines = internals.lines(net)[1]
    return Equations(
        admittance=sparse.csr_array(case["Ybus"])[order][:, order],
        n_pq=len(case["pq"]),
        n_free=n_free,
        generation=generation[order, None],
        other_demand=(demand[order] - loads + sgens)[:, None],
        load_to_node=load_to_node,
        sgen_to_node=sgen_to_node,
        line_loading=_line_loading(net)[:, order],
        line_currents=sparse.csr_array(case["Yf"])[lines][:, order],
        line_starts=node_of[case["branch"][lines, 0].real.astype(int)],
        zip_shares=shares[..., order, None] if shares.any() else None,
        base=case["V"][order, None],
        flat_angle=flat[:, None],
        node_of_bus=node_of[lookup[net.bus.index.to_numpy()]],
    )


def _line_loading(net: pandapowerNet) -> sparse.csr_array:
    case, (live, rows) = internals.solved_case(net), internals.lines(net)
    rating_ka = (net.line.max_i_ka * net.line.df * net.line.parallel).to_numpy(float)[live]
    ends = []
    for end, admittance in enumerate((case["Yf"], case["Yt"])):
        base_kv = case["bus"][case["branch"][rows, end].real.astype(int), idx_bus.BASE_KV]
        percent = (
            100 * case["baseMVA"] / (3**0.5 * base_kv * np.where(rating_ka > 0, rating_ka, np.inf))
        )
        ends.append(sparse.csr_array(admittance)[rows].multiply(percent[:, None]))
    return sparse.csr_array(sparse.vstack(ends))
