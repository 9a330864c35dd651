"""Reads the folders that the solver writes."""
