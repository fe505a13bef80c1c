"""The browser, which the panels of both jobs embed."""
