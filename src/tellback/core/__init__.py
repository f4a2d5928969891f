"""What every other part shares: errors, records, results, settings, files, times and text. No storage."""
