"""How one actuator responds, and how far a loop is from instability."""
