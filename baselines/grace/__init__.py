"""GRACE (arXiv 2609.12223): ridge regression plus a residual from an adduct-conditioned Uni-Mol encoder."""
