"""Read predictions in the formats that tools write, and align them with a fold."""
