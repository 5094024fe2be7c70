"""A scan over two couplings -> a map of its phases. docs/diagrams.md gives the method."""
