"""What a method is shown and how it is scored, for each kind of experiment."""
