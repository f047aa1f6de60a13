"""The leaderboard as a static site that makes no external request."""
