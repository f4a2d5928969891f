"""Windows lacks some standard modules. Dependencies choose by platform, so only our own source is read."""

import ast

from support.needs import REPOSITORY

SOURCE = REPOSITORY / "src" / "tellback"
POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}


def posix_imports(node, in_function=False):
    """For each such import, whether it waits until a function is called."""
    if isinstance(node, ast.Import):
        yield from (in_function for alias in node.names if alias.name in POSIX_ONLY)
    elif isinstance(node, ast.ImportFrom) and node.module in POSIX_ONLY:
        yield in_function
    for child in ast.iter_child_nodes(node):
        yield from posix_imports(child, in_function or isinstance(node, ast.FunctionDef))


def test_the_main_path_imports_nothing_that_only_posix_has():
    found = {
        (path.relative_to(SOURCE).as_posix(), in_function)
        for path in SOURCE.rglob("*.py")
        for in_function in posix_imports(ast.parse(path.read_bytes()))
    }
    # Only `--watch FILE` of chat and voice calls that function, and it imports only on Linux.
    assert found == {("assistant/chat/query_file.py", True)}
