"""Scan -> equilibrated runs: burn-in, convergence and metastability."""
