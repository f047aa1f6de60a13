"""One directory per leaderboard entry. A package only so that the entries ship in the wheel."""
