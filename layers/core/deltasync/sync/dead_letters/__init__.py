"""The dead letters of a run: composing them, and keeping them in step with what it did."""
