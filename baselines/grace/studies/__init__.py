"""The GRACE paper's experiments and analyses. They accept the run directories of any model."""
