"""Pure functions over votes. Internal."""
