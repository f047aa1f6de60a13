"""Shared code of the neural baselines. No module imports RDKit on load, so training needs only arrays."""
