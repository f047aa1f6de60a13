"""CCS prediction for a user's structures, instrument calibration, and export to spectral libraries."""
