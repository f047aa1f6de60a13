"""Fetch raw files and read them into `RawRow`s, without altering their values."""
