"""One run: its summary, its trajectory and its folder."""
