"""Equilibrated runs -> Curves: reweighting, Fisher information, variances and cumulants."""
