"""Training on a remote GPU machine that has neither RDKit nor the editions: prepare, run, submit."""
