"""Curves -> Verdict: pseudo-critical points, finite-size scaling and the order. It sees no run."""
