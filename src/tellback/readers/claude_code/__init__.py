"""Claude Code's transcripts. Every command needs `layout`, so the reader is not imported here."""
