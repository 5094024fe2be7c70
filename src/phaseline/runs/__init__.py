"""Groups -> runs on disk -> Scan."""
