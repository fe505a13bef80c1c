"""The models behind the terms of the likelihood (`evidence/likelihood.py`), and how they are fitted to the run."""
