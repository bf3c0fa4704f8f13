"""A scenario as one program for the engine. `assembly` fixes the order of evaluation."""
