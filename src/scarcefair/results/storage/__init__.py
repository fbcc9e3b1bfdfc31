"""Records, the store that holds them by key, and the results folder of one command."""
