"""Result -> sentences and tables."""
