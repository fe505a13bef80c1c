"""The score of a flowgram against a sequence, and its significance."""
