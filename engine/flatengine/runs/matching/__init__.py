"""A flowgram matching run."""
