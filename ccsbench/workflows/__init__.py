"""Workflows that combine training, evaluation and the leaderboard."""
