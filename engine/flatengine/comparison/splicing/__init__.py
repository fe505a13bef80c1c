"""Splicing events, and how their shares change between two groups. docs/comparison-method.md explains them."""
