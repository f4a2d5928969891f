"""Made-up inputs of the kinds that users of similar tools have reported. They lie beside the real logs."""

import pytest
from support.needs import real_logs
from support.stored import found, query

PROMPTS = "SELECT content FROM messages WHERE kind = 'prompt'"
TOTALS = "SELECT count(*), sum(input), sum(output) FROM responses"


def rows(sql):
    return lambda library: query(library, sql)


def totals(library):
    return tuple(map(sum, zip(*query(library, TOTALS), strict=True)))


def early_codex(library):
    sessions = query(library, "SELECT tool, date(created_at) FROM conversation_sessions")
    return (
        library.agents()[0].id,
        sessions,
        query(library, PROMPTS),
        found(library, "otter.py", kind="tool_result"),
    )


def rewound(library):
    hits = [hit for hit in library.search("queue", type="keyword") if "need" not in hit.content]
    return [("Redis" in hit.content, hit.rewound) for hit in hits]


CASES = {
    "advisor-tokens": (
        lambda library: (totals(library), round(library.stats().totals.cost, 2)),
        ((2, 150_002, 8500), 0.96),
    ),
    "gateway-same-id": (totals, (4, 6002, 600)),
    "codex-equal-counts": (totals, (3, 90_000, 15)),
    "codex-compaction-usage": (totals, (2, 201_000, 3050)),
    "nan-tokens": (totals, (1, 0, 35)),
    "codex-2025-format": (
        early_codex,
        ("shop", [("codex", "2025-08-20")], [("fix the walrus",)], ["otter.py"]),
    ),
    "chatgpt-no-children": (rows("SELECT title, message_count FROM conversation_sessions"), [("Chat", 3)]),
    "cursor-turn-times": (
        rows("SELECT min(created_at) FROM messages WHERE kind = 'prompt'"),
        [("2026-07-06T12:15:00.000Z",)],
    ),
    "cursor-task-notice": (rows(PROMPTS), [("run the build",)]),
    "teammate-prefix": (rows("SELECT kind FROM messages ORDER BY id"), [("prompt",), ("injected",)]),
    "pasted-wrapper": (
        lambda library: (library.sessions().items[0].title, *query(library, PROMPTS)[0]),
        ("Move the walrus job to Mondays",) * 2,
    ),
    "rewound-branch": (rewound, [(False, False)] * 2 + [(True, True)] * 2),
    "russian-endings": (lambda library: [len(found(library, word)) for word in ("сеть", "база")], [1, 1]),
    "windows-spellings": (lambda library: len(library.agents()), 1),
}


@pytest.mark.parametrize("name", CASES)
def test_each_gives_the_right_result(library, name):
    look, expected = CASES[name]
    problems = library.index(real_logs(f"../../faults/{name}").resolve(), embed=False).problems
    assert [problem.line for problem in problems] == ([1] if name == "nan-tokens" else [])
    assert look(library) == expected


@pytest.mark.parametrize(
    ("name", "sessions", "prompts"), [("codex-2025", 1, 4), ("gemini-cli", 18, 27), ("copilot", 16, 20)]
)
def test_more_real_logs_have_their_sessions_and_prompts(library, name, sessions, prompts):
    assert not library.index(real_logs(f"../more-tools/{name}").resolve(), embed=False).problems
    assert len(query(library, "SELECT 1 FROM conversation_sessions")) == sessions
    assert len(query(library, PROMPTS)) == prompts
