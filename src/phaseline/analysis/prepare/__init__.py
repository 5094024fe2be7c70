"""Scan -> Scan: the roles of its parameters, its symmetries and derived columns."""
