"""Many cases of one config: sweeps, Monte Carlo and sizing."""
