"""A multilayer perceptron on 2D descriptors: the control for the SMILES transformer."""
