"""Find phase transitions in Monte Carlo samples."""
