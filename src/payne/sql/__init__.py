"""SQL text handling. Knows nothing of gates."""
