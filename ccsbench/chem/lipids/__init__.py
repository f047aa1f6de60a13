"""Conversion of lipid shorthand names to representative structures."""
