"""Making V4's training data, and training, calibrating and exporting its two networks."""
