"""Learning from Past Experience."""
