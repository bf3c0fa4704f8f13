"""Turns expression graphs into machine code and runs it. Knows nothing of actuators or vehicles."""
