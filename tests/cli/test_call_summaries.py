from support.cli import run


def test_a_folded_call_shows_its_subject_whichever_argument_comes_first(log, library):
    log.tool("grep", {"-C": 2, "path": "src", "pattern": "otter"})
    log.tool("read_file", {"endLine": 20, "filePath": "zoo.py"})
    log.tool("task", {"description": "Count them", "prompt": "Look at\nthe zoo\npath: none"})
    library.index(log.path.parent, embed=False)
    shown = run("show", log.session_id).stdout
    assert "· grep  otter\n  · read_file  zoo.py\n  · task  Count them\n" in shown
