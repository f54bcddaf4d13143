"""Prompt templates and their strict loader. Internal."""
