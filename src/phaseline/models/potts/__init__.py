"""The q-state Potts model, H = -sum of delta(s_i, s_j) over links. Ising is q = 2."""
