"""A project's input files, and what each is for."""
