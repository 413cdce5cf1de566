"""The rules: pure functions from terms, evidence, history and a given time to a gate's state."""
