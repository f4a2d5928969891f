from tellback.core.results import Message
from tellback.ui.web.dashboard.conversation import Pager, Step, arrange, summarise


def message(id, kind, **fields):
    return Message(
        id=id,
        uuid=None,
        agent="shop",
        session_id="s",
        timestamp=None,
        role="user",
        kind=kind,
        content=id,
        **fields,
    )


def test_results_find_their_calls_in_any_order_and_across_a_subagent():
    run, subagent = arrange(
        [
            message("start", "tool_call", call_id="1"),
            message("read", "tool_call", call_id="2"),
            message("text", "tool_result", call_id="2"),
            message("Look around", "prompt", thread="a"),
            message("report", "tool_result", call_id="1"),
        ]
    )
    assert [step.ids for step in run.steps] == [["start", "report"], ["read", "text"]]
    assert subagent.task == "Look around"


def test_parts_hold_every_message_once_and_never_start_at_a_result(library, logs, log):
    log.prompt("Run them all.")
    for number in range(200):
        log.tool("Bash", {"command": f"job {number}"})
    library.index([logs], embed=False)
    pager = Pager(library, "shop", log.session_id)

    forward, backward = [pager.between(None, None)], [pager.last()]
    while forward[-1].next:
        forward.append(pager.between(forward[-1].next, None))
    while backward[0].has_earlier:
        backward.insert(0, pager.between(None, backward[0].messages[0].id))

    for parts in (forward, backward):
        assert len(parts) > 2
        assert [one for part in parts for one in part.messages] == library.show(log.session_id).messages
        assert "tool_result" not in [part.messages[0].kind for part in parts]


def test_an_edit_that_failed_counts_for_nothing():
    def edit(path, *, is_error):
        call = message(
            f"*** Update File: {path}\n-old\n+new", "tool_call", tool_use="Edit", tool_action="edit"
        )
        return Step(call, message("result", "tool_result", is_error=is_error))

    steps = [edit("tax.py", is_error=True), edit("cart.py", is_error=False)]
    assert [(step.added, step.removed) for step in steps] == [(0, 0), (1, 1)]
    assert summarise(steps) == "Edited cart.py, used Edit"
