"""Vecchia's approximation: each row depends on a few neighbours, so the cost is linear in n.

Importing any module here loads Numba.
"""
