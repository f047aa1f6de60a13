"""Isolated calls of a user's function: each runs in a new process, from one snapshot of its state."""
