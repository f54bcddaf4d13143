"""The SQLite record of model calls. Internal."""
