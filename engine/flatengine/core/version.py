"""FlatGUI's version, for every layer to record."""

__version__ = "0.1.0"
