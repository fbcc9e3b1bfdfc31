"""The built-in datasets: one file each, written exactly as a drop-in is."""
