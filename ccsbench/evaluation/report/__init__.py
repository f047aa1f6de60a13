"""Format an evaluation as text tables or as an HTML page."""
