"""Readers for placement. Each gives `batch.ReadBatch`: base-called reads, with their mates brought together."""
