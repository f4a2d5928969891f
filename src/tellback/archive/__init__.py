"""An agent's `conversations/` folder, the truth from which its database is built: append, read, rewrite."""
