"""Wiring and routing. Internal: import the builders from `thinksolve`."""
