"""The search box and the tables' filters."""
