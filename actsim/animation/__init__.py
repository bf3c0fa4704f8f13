"""A run as moving shapes, which the GIF and the report's player both draw."""
