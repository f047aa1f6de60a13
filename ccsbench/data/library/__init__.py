"""The reference library: every valid measurement of an edition, grouped into peaks."""
