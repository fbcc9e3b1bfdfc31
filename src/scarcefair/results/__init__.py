"""Records, their store, and the statistics and tables derived from them."""
