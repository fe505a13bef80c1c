"""Reading every lane of every sample in batches, and cutting each lane's layout from its reads."""
