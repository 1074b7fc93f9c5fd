"""The models that any real one should beat."""
