"""Rules that assign records to folds. Order comes from hashes, so every machine gets the same folds."""
