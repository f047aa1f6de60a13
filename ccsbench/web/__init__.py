"""The local web interface of `ccsbench serve`: a thin layer over `search`, `predict` and `annotate`."""
