"""Curate raw rows into one record per ion. Every row ends as kept, merged or rejected, with a reason."""
