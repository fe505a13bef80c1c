"""Readers for matching. Each gives `flows.FlowReads`, with whatever flow evidence its format has."""
