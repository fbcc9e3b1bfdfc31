"""The built-in methods: one file each, written exactly as a drop-in is."""
