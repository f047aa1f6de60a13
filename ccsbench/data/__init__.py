"""The pipeline from raw exports to an edition on disk: sources, curation, splits, builder and reader."""
