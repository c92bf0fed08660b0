"""Curves over the sweep, and the choice of a threshold or a class."""
