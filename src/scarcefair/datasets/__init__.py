"""Real data: loaders, verified downloads, text features and users' tables."""
