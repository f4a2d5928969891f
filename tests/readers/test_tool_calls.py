from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tellback.core.patches import FileChange, parse_patch, update_file
from tellback.core.records import Message
from tellback.readers.tool_calls import describe_call, fill_call

UPDATE = "*** Update File: a.py\n keep\n-old\n+new"
ADD = "*** Add File: a.py\n+one\n+two"
ENVELOPE = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n-old\n+new\n*** End Patch\n"


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("Bash", {"command": 'echo "é"\nls', "description": "Say\nit"}, '# Say it\necho "é"\nls'),
        ("shell", '{"command": ["/bin/bash", "-lc", "git log | head"]}', "git log | head"),
        ("shell", {"command": ["git", "commit", "-m", "Drop Redis"]}, "git commit -m 'Drop Redis'"),
        ("exec_command", {"cmd": "ls"}, "ls"),
        ("run_shell_command", {"command": "ls"}, "ls"),
    ],
)
def test_a_shell_call_reads_as_its_command(name, arguments, text):
    assert describe_call(name, arguments) == (text, "shell")


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "keep\nold", "new_string": "keep\nnew"}, UPDATE),
        ("edit", {"filePath": "a.py", "oldString": "keep\r\nold", "newString": "keep\r\nnew"}, UPDATE),
        ("str_replace_editor", {"path": "a.py", "old_str": "keep\nold", "new_str": "keep\nnew"}, UPDATE),
        ("apply_patch", ENVELOPE, UPDATE),
        ("apply_patch", {"patchText": ENVELOPE}, UPDATE),
        ("shell", {"command": ["apply_patch", ENVELOPE]}, UPDATE),
        ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{ENVELOPE}EOF"}, UPDATE),
        ("Write", {"file_path": "a.py", "content": "one\ntwo\n"}, ADD),
        ("create", {"path": "a.py", "file_text": "one\ntwo"}, ADD),
        ("Delete", {"path": "a.py"}, "*** Delete File: a.py"),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "x"}, "*** Update File: a.ipynb\n+x"),
        (
            "MultiEdit",
            {"file_path": "a.py", "edits": [{"old_string": "a", "new_string": "b"}, {"old_string": "c"}]},
            "*** Update File: a.py\n-a\n+b\n@@\n-c",
        ),
    ],
)
def test_every_edit_reads_as_one_patch_form(name, arguments, text):
    assert describe_call(name, arguments) == (text, "edit")


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("Grep", {"pattern": r'"\d"', "-n": True, "glob": None}, 'pattern: "\\d"\n-n: true'),
        ("TodoWrite", {"todos": [{"content": "One"}, {"content": "Two"}]}, "content: One\ncontent: Two"),
        ("wiki_search", {"path": "docs", "content": "cart"}, "path: docs\ncontent: cart"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "command: view\npath: a.py"),
        ("Bash", {"command": 7}, "command: 7"),
        ("lookup", "{not json", "{not json"),
        ("Edit", None, ""),
    ],
)
def test_other_calls_read_as_named_values(name, arguments, text):
    assert describe_call(name, arguments) == (text, None)


def test_a_patch_of_several_files_is_read_back():
    patch = f"{ADD}\n*** Delete File: b.py\n*** Update File: c.py\n*** Move to: d.py\n@@\n-x\n*** End of File"
    assert parse_patch(describe_call("apply_patch", {"input": patch})[0]) == [
        FileChange("a.py", "add", added=["one", "two"]),
        FileChange("b.py", "delete"),
        FileChange("c.py", "update", removed=["x"], moved_to="d.py"),
    ]


def test_repeats_of_one_line_are_not_matched_up():
    [change] = parse_patch(update_file("a.py", [("b\n" + "a\n" * 300 + "c", "a\nd\n" * 99)]))
    assert (len(change.removed), len(change.added)) == (302, 198)


LINES = st.lists(st.sampled_from(["a", "b", "", "+x", "-- y", "@@", "*** Delete File: z", "p\x0cq"]))


@given(LINES, LINES)
def test_a_patch_accounts_for_every_line(old, new):
    texts = tuple("".join(f"{line}\n" for line in lines) for lines in (old, new))
    [change] = parse_patch(update_file("a.py", [texts]))
    assert Counter(old) + Counter(change.added) == Counter(new) + Counter(change.removed)


def test_a_folder_that_is_an_address_keeps_the_form_that_masking_knows():
    blank = Message(key="k", session_id="s", role="assistant", kind="tool_call", text="")
    address = "sftp://deploy@example.com/site"
    assert fill_call(blank, "shell", {"command": "ls", "cwd": address}, "/work/shop").cwd == address
