"""Quantum machines: as local models of their calibration, and for real."""
