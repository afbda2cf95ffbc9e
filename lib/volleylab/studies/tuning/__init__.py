"""Searches and sweeps over the declared parameters of a task."""
