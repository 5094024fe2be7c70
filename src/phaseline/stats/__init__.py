"""Statistics of Markov chains: arrays in, estimates out."""
