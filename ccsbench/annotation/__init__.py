"""Search of measured ions, and annotation of measured features by m/z and CCS."""
