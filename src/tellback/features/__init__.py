"""What users ask for, built on ingest, search and usage."""
