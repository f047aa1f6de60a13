"""The leaderboard. Entries store predictions only: `show`, `check` and `site` recompute every score."""

from ccsbench.leaderboard.published_results import published
from ccsbench.leaderboard.ranking import show
from ccsbench.leaderboard.validation import check
from ccsbench.leaderboard.website.generator import site

__all__ = ["check", "published", "show", "site"]
