"""What Tellback records itself as work happens: git operations, their context, file saves and notes."""
