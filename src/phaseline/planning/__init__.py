"""Result -> what to simulate next, as advice or as a round of a self-refining scan."""
