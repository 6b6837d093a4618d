"""From arrays to trained models and their predictions."""
