"""Shared HTML support: auto-escaping templates, one style sheet and inline figures."""
