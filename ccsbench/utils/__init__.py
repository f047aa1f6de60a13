"""Utilities: files, directories, caches, settings, HTTP, parallel execution, logging and progress."""
