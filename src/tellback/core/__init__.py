"""What every other part shares: errors, records, results, settings, files, times and text. No storage."""

__version__ = "0.2.0"
