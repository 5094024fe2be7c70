"""Result -> figures."""
