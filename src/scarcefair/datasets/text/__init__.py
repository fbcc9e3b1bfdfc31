"""From comments to numeric features."""
