"""Four-dimensional Causal Dynamical Triangulations."""
