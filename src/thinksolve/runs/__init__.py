"""Many questions through one graph, within a budget. Internal."""
