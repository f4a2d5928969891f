"""Sends episodes to a Graphiti knowledge graph, and searches it."""
