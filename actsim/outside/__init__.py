"""Stepping the simulation from outside: from Python, or over JSON Lines."""
