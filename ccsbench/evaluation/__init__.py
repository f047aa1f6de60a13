"""Read predictions, align them with a fold, and score and report their errors."""
