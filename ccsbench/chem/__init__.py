"""Cheminformatics: structure standardization, adducts, ions, similarity and conformers."""
