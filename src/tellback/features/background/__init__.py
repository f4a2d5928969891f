"""What goes on while `serve`, `watch` or `mcp` runs: following sources and repositories, and embedding.

The work is done in a child process of low priority, so that it never holds the interpreter that answers
searches. Of all the processes that share a library, one at a time has such a child.
"""
