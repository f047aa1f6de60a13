"""The look-up of compounds by name, CAS number or InChIKey."""
