"""The library under the book *Quantum Learning on the Power Grid*."""
