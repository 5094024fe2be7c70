"""The study file, and what needs both simulation and analysis."""
