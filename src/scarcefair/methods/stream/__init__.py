"""Fair online learning from positive and unlabeled rows (Jung and Wang 2024)."""
