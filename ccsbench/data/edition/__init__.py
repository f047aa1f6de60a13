"""An edition on disk: its schema, reader and writer."""
