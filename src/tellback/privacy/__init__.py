"""Pure filters that keep secrets, local paths and forgotten text out of whatever passes through them."""
