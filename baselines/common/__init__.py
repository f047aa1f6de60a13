"""Code that baselines of different families share."""
