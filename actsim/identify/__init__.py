"""From a bench log to an actuator model, and how well a model matches a log."""
