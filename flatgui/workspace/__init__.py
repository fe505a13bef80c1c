"""The open project, and the work that runs behind the window."""
