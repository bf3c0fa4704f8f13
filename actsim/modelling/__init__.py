"""What every model is written with."""
