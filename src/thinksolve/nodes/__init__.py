"""The state, and one file for each node. Internal."""
