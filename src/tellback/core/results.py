"""What the library returns. `--json` prints these, field for field."""

from collections.abc import Iterator
from typing import Generic, Literal, TypeVar

from msgspec import Struct, field

T = TypeVar("T")

SearchType = Literal["hybrid", "semantic", "keyword"]
Severity = Literal["fault", "warning", "note"]
StatsBy = Literal["day", "week", "month", "block", "model", "tool", "agent", "branch", "session"]
Confidence = Literal["certain", "likely", "possible"]
RecallMoment = Literal["start", "prompt", "failure", "compaction", "edit"]
ReasonPart = Literal["prompt", "plan", "proposal", "explanation"]


class Message(Struct, kw_only=True):
    """One entry of a session. All text is masked."""

    id: str
    uuid: str | None
    agent: str
    session_id: str
    timestamp: str | None
    role: str
    kind: str
    content: str
    thread: str | None = None
    """The subagent that wrote or received it."""
    tool_use: str | None = None
    """The tool's name, on a call and on its result."""
    tool_action: str | None = None
    """`shell` if the content is a command, `edit` if it is a patch."""
    call_id: str | None = None
    """Pairs a tool call with its result."""
    is_error: bool = False
    jsonl_file: str | None = None
    jsonl_line: int | None = None
    tokens_input: int | None = None
    tokens_output: int | None = None
    cost: float | None = None


class Fix(Struct, kw_only=True):
    """What happened between a command's failure and its next success."""

    error: str
    failed: str
    passed: str
    """The command that failed, and the like one that then did not."""
    edited: list[str]
    commands: list[str]
    """The files that were edited in between, and the other commands that changed something."""
    explanation: str | None
    """What the agent said of it."""
    id: str
    """Of that reply, or else of the command that passed."""
    timestamp: str | None

    @property
    def summary(self) -> str:
        names = [path.replace("\\", "/").rpartition("/")[2] for path in self.edited[:4]]
        steps = [f"edited {', '.join(names)}"] * bool(names) + [
            f"ran `{each[:120]}`" for each in self.commands[-2:]
        ]
        return "; ".join([*steps, f"{'then ' * bool(steps)}`{self.passed[:160]}` passed"])


class Hit(Message, kw_only=True):
    """A message that a search found. Of long tool text, `content` is the first 2 KB."""

    snippet: str
    highlights: list[tuple[int, int]] = []
    """Start and end of each query word in the snippet, in characters."""
    relevance_score: float
    session_title: str | None = None
    tool: str | None = None
    """The program that wrote the log, such as `claude-code`."""
    owner: str | None = None
    host: str | None = None
    """In the team index: the member who pushed it, and from which machine."""
    question: str | None = None
    answer: str | None = None
    """The start of the prompt that opened its turn or, of a prompt, of the reply that ended it."""
    rewound: bool = False
    """It lies on a branch of the conversation that was abandoned."""
    superseded_by: str | None = None
    """The id of a later message that changes what this one says."""
    fix: Fix | None = None
    """Of a failed command's result."""


class SearchResults(Struct, kw_only=True):
    """Hits, best first. It can be used as a list of them."""

    query: str
    type: SearchType
    count: int
    results: list[Hit]
    semantic_coverage: float
    """The share of the dialogue searched that has vectors."""
    weak: bool = False
    """Nothing matches well: the hits are only the nearest messages."""
    stale: bool = False
    """The last catch-up with the logs did not finish."""
    notices: list[str] = []

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, position: int) -> Hit:
        return self.results[position]


class Context(SearchResults, kw_only=True):
    """The best passages as one cited text for a model. `results` are the hits that it quotes."""

    text: str
    tokens: int
    budget: int


class Rule(Struct, kw_only=True):
    """A standing instruction, in the person's own words."""

    text: str
    agent: str
    id: str
    session_id: str
    """Of the prompt that is quoted."""
    count: int
    first: str | None
    last: str | None
    is_firm: bool
    """It was said in several sessions, or with a word such as "always". The others may be for one task."""


class RecallItem(Struct, kw_only=True):
    """A dated quotation. `show` opens its id."""

    id: str
    session_id: str
    timestamp: str | None
    text: str


class Recall(Struct, kw_only=True):
    moment: RecallMoment
    text: str = ""
    """What an agent is handed. It is empty when nothing is worth saying."""
    items: list[RecallItem] = []
    """Best first."""


class Handed(Struct, kw_only=True):
    """What a session was handed at one moment, or would have been."""

    time: str
    agent: str
    session_id: str
    moment: RecallMoment
    items: list[RecallItem]
    cause: str | None = None
    """In a backtest: the start of the prompt, or the error's words."""


class Backtest(Struct, kw_only=True):
    sessions: int
    prompts: int = 0
    failures: int = 0
    """How many moments were replayed."""
    handed: list[Handed] = []
    """Those at which recall would have spoken, newest first."""


class Decision(RecallItem, kw_only=True):
    """A choice, in the words in which it was made."""

    kind: str
    """Of the message: `prompt` or `reply`."""
    question: str | None = None
    """What the tool asked, if `text` is the answer."""
    superseded_by: str | None = None
    """The id of a later message that changes it."""


class RecurringError(RecallItem, kw_only=True):
    """An error of several sessions. It quotes the last time that it was fixed, or else the last time."""

    count: int
    sessions: int
    fix: Fix | None = None


class EditedFile(Struct, kw_only=True):
    path: str
    edits: int
    sessions: int
    last: str | None


class Overview(Struct, kw_only=True):
    """What a project's history amounts to. `recall` gives its brief, and `rules` its rules."""

    decisions: list[Decision]
    """The latest, newest first."""
    errors: list[RecurringError]
    files: list[EditedFile]
    """In both, those of the most sessions come first."""


class Session(Struct, kw_only=True):
    session_id: str
    agent: str
    tool: str
    title: str | None
    """Its own title, or else the start of its first prompt of substance."""
    cwd: str | None
    branch: str | None
    created_at: str | None
    last_activity: str | None
    messages: int
    continues: str | None = None
    """The session that holds the history which this one began by copying."""
    owner: str | None = None
    host: str | None = None
    """In the team index: the member who pushed it, and from which machine."""


class Recap(Session, kw_only=True):
    """A session and what it did. If a period was asked for, these fields are about that period alone."""

    asked: str | None = None
    ended: str | None = None
    """Both are quoted: the start of the first prompt of substance, and of the last reply."""
    last_asked: str | None = None
    """The last request before that reply, if the session went on to others."""
    main_result: str | None = None
    """The start of the reply that best says what came of `asked`, if that is not the last one."""
    stopped_midway: bool = False
    """Its last act was a tool call."""
    active_from: str | None = None
    active_until: str | None = None
    active_seconds: int = 0
    """Without pauses of over half an hour."""
    cost: float | None = None
    unpriced_responses: int = 0
    branches: list[str] = []
    """All that it had been on by then, the latest last."""
    files: list[str] = []
    commits: list[str] = []
    """Each subject, after its hash if git printed that."""
    resume: list[str] | None = None
    """The command that resumes it in its tool, when run in `cwd`."""


class Handover(Struct, kw_only=True):
    """Quotations from a session, as Markdown, with which another tool can go on."""

    session_id: str
    agent: str
    text: str
    tokens: int
    """A high estimate, and at most 2,000."""


class Transcript(Struct, kw_only=True):
    """A run of a session's messages. Each subagent's messages stand together, where it started."""

    session: Session
    messages: list[Message]
    offset: int = 0
    """How many of the session's messages come before these."""
    focus: str | None = None
    """The id of the message that was asked for."""


class Episode(Message, kw_only=True):
    """Something recorded that is no log line."""

    name: str
    source: str
    """Such as `git_metadata`, `git_context`, `filesystem_watch` or `text`."""
    group_id: str | None = None


class Page(Struct, Generic[T], kw_only=True):
    items: list[T]
    total: int
    offset: int
    limit: int


class Watched(Struct, kw_only=True):
    """All the repositories that are enrolled for watching."""

    repositories: list[str]
    files: bool
    """Saved files are recorded."""
    notices: list[str] = []


class NewMessages(Struct, kw_only=True):
    """The messages that an agent gained, as given to the listener of `Library.follow`."""

    agent: str
    count: int
    sessions: list[str]
    messages: list[Message]
    """The last 200 at most, with tool text cut at 2 KB."""


class Agent(Struct, kw_only=True):
    id: str
    path: str
    db_path: str = field(name="dbPath")
    sessions: int = 0
    total_conversations: int = 0
    """Messages."""
    total_tokens: int = 0
    """Input plus output."""
    total_cost: float | None = None
    """Of the responses that have a price."""
    unpriced_responses: int = 0
    first_conversation: str | None = None
    last_conversation: str | None = None
    project: str | None = None
    """The folder whose new sessions join it."""
    repository: str | None = None
    """Its project's git repository, if that is on this machine."""
    owner: str | None = None
    host: str | None = None
    """In the team index: the member who pushed it, and from which machine."""
    portable: bool = True
    status: str = "ready"
    detail: str | None = None
    """What is wrong and what to do, unless the status is `ready`."""


class Usage(Struct, kw_only=True):
    tokens_input: int = 0
    """Without cache reads and writes."""
    tokens_output: int = 0
    tokens_cached: int = 0
    tokens_cache_write: int = 0
    responses: int = 0
    cost: float | None = None
    """US dollars at API list prices, of the responses that have a price. None if none has."""
    unpriced_responses: int = 0


class UsageRow(Usage, kw_only=True):
    key: str
    agent: str | None = None
    """Of a session or a branch."""
    title: str | None = None
    """Of a session."""
    ends_at: str | None = None
    """Of a five-hour block, whose key is its start."""
    is_active: bool = False
    """It is the block that is still open. Only that has the two figures below."""
    cost_per_hour: float | None = None
    """From its first response to its last."""
    projected_cost: float | None = None
    """At its end, if that rate holds."""


class Stats(Struct, kw_only=True):
    by: StatsBy
    totals: Usage
    rows: list[UsageRow]
    """Periods in order; anything else with the dearest first."""
    unpriced_models: list[str] = []
    price_source: str
    price_date: str
    stale: bool = False
    notices: list[str] = []


class Link(Struct, kw_only=True):
    agent: str
    session_id: str
    confidence: Confidence
    evidence: str
    """What the session did, in words."""
    title: str | None = None


class Reason(Hit, kw_only=True):
    part: ReasonPart


class Explained(Struct, kw_only=True):
    """A commit, and the conversation behind it. Without evidence it has no links and no reason."""

    sha: str | None
    """None for a change that is not committed."""
    subject: str
    author: str | None
    timestamp: str | None
    links: list[Link]
    """Best first."""
    reason: list[Reason]
    """In the order of the conversation."""
    body: str | None = None
    """The start of the commit's own message, where no conversation shows who asked for the change."""


class Why(Struct, kw_only=True):
    repository: str
    commits: list[Explained]
    stale: bool = False
    notices: list[str] = []
    cut_short: dict[str, str] = {}
    """The targets that have older changes beyond the limit, each with the notice that says so."""


class Problem(Struct, frozen=True):
    """Input that was skipped. `line` is None where it concerns a whole file."""

    file: str
    line: int | None
    reason: str


class IndexReport(Struct, kw_only=True):
    """What one run added."""

    files: int = 0
    messages: int = 0
    problems: list[Problem] = []
    """The first thousand; `problem_count` counts them all."""
    problem_count: int = 0
    sessions: int = 0
    agents: list[str] = []
    """Those that gained messages."""
    secrets_masked: int = 0
    passages_embedded: int = 0
    notices: list[str] = []


class Preview(Struct, kw_only=True):
    """What an export or a push of one agent would hand over."""

    agent: str
    sessions: int = 0
    titles: list[str] = []
    """Of the few sessions that were last active."""
    first: str | None = None
    last: str | None = None
    """The times of the oldest message and the newest."""
    messages: dict[str, int] = {}
    """By kind."""
    logs: int = 0
    side_files: int = 0
    passages: int = 0
    """Those that go with their vectors."""
    waiting_for_vectors: int = 0
    """Messages whose vectors go too, once they are made."""
    responses: int = 0
    """Those whose usage goes."""
    derived_rows: int = 0
    secrets_masked: dict[str, int] = {}
    """By kind."""
    paths_replaced: int = 0
    redactions: int = 0
    emails: dict[str, int] = {}
    hosts: dict[str, int] = {}
    homes: dict[str, int] = {}
    """These three stay in. Each is listed with how often it stands there, the commonest first."""


class ExportReport(Struct, kw_only=True):
    agent: str
    file: str | None = None
    """None for a dry run."""
    size: int = 0
    raw: bool = False
    sessions: int = 0
    messages: int = 0
    logs: int = 0
    passages: int = 0
    """Those that go with their vectors."""
    model: str | None = None
    """The embedding model, if it is bundled."""
    secrets_masked: int = 0
    paths_replaced: int = 0
    redactions: int = 0
    """These three count places in the logs and in what Tellback recorded."""
    sessions_left_out: int = 0
    messages_left_out: int = 0
    left_out: list[str] = []
    """Files and settings."""
    notices: list[str] = []
    preview: Preview | None = None
    """Only if it was asked for."""


class ImportReport(Struct, kw_only=True):
    agent: str
    merged: bool = False
    """The agent was here already, and only what was new was added."""
    sessions: int = 0
    messages: int = 0
    passages: int = 0
    latest_session: str | None = None
    """The newest one that `restore` can write back."""
    notices: list[str] = []


class MergeReport(Struct, kw_only=True):
    agent: str
    merged: str
    """The id of the agent that is gone. It now stands for `agent`."""
    sessions: int = 0
    messages: int = 0
    """How many were added: those that both had count once."""
    notices: list[str] = []


class SyncReport(Struct, kw_only=True):
    folder: str
    machine: str
    """The name of this machine's part of the folder."""
    machines: list[str] = []
    """The others."""
    sent: int = 0
    received: int = 0
    waiting: int = 0
    """These three count logs. One waits if it has not arrived whole."""
    messages: int = 0
    """How many are new here."""
    agents: list[str] = []
    """Those that got any."""
    excluded: list[str] = []
    """The agents of which `exclude` held back some or all."""
    notices: list[str] = []


class ForgetReport(Struct, kw_only=True):
    """What is removed, or would be."""

    agents: list[str] = []
    sessions: int = 0
    messages: int = 0
    occurrences: int = 0
    """Of a text, in kept copies and in what Tellback recorded."""
    logs: list[str] = []
    """The tools' own logs that exist and still have it."""
    remains: list[str] = []
    """Where Tellback cannot remove it, such as a path or an id."""
    sync_folders: list[str] = []
    """Those that this library uses. They and the other machines have it until `sync` runs."""
    kept_by: list[str] = []
    """The other agents that have some of a forgotten agent's sessions, and keep them."""
    longer_words: list[str] = []
    """The commonest words that the text is only a part of, as they read without it."""
    fingerprint: str = ""
    """Stands for the agents and sessions, or for a text the messages, that lose something."""
    done: bool = False


class RestoreReport(Struct, kw_only=True):
    session_id: str
    agent: str
    tool: str
    cwd: str
    command: list[str]
    """Resumes the session, when run in `cwd`."""
    files: list[str] = []
    """Those written, the main log first."""
    exact: bool = True
    notices: list[str] = []


class Finding(Struct, kw_only=True):
    check: str
    severity: Severity
    agent: str | None = None
    problem: str
    advice: str
    fixable: bool = False


class DoctorReport(Struct, kw_only=True):
    ok: bool = True
    """No finding is a fault."""
    agents: int = 0
    checks: list[str] = []
    findings: list[Finding] = []
    """What remains after any repairs."""
    fixed: list[str] = []


class Pushed(Struct, kw_only=True):
    agent: str
    team_id: str
    messages: int = 0
    passages: int = 0
    removed: int = 0
    """Messages that were forgotten since the last push."""
    waiting_for_vectors: int = 0
    """Messages that the team finds by keyword only, until they are embedded and pushed again."""


class PushReport(Struct, kw_only=True):
    pushed: list[Pushed] = []
    removed: list[str] = []
    """Agents that were forgotten since the last push."""
    refused: list[str] = []
    """Why an agent was not pushed, and what to do."""
    previews: list[Preview] = []
    """What would go, if that was asked instead of a push."""


class Shared(Struct):
    """An agent in the team index."""

    id: str
    owner: str
    host: str
    sessions: int
    messages: int
    passages: int
    pushed_at: str | None
    local: str | None = None
    """Its id here, if this library pushes it."""
    is_current: bool | None = None


class TeamStatus(Struct, kw_only=True):
    role: str
    model: str
    is_replica: bool
    agents: list[Shared]
    not_pushed: list[str] = []
    """Shared agents of which the team has nothing yet."""


class Progress(Struct, frozen=True):
    """How far a run has come, as given to a `progress` callback.

    `reading` counts bytes of logs. `keyword_ready` comes once, when they are all stored.
    `embedding` counts characters of dialogue. `pushing` counts the sessions of the agent in `text`.
    `notice` carries a sentence to show at once.
    """

    stage: Literal["reading", "keyword_ready", "embedding", "pushing", "notice"]
    done: int = 0
    total: int = 0
    text: str = ""


class Tracked(Struct, kw_only=True, omit_defaults=True):
    """What became of a message that a client told."""

    status: Literal["tracked", "covered_by_logs", "disabled"]
    buffer_size: int
    """How many messages the group's buffer now holds."""
    warning: str | None = None


class GraphStatus(Struct, kw_only=True):
    """The episodes on their way to Graphiti. Tokens are estimates."""

    configured: bool
    sent: int = 0
    waiting: int = 0
    waiting_tokens: int = 0
    retrying: int = 0
    """Those of the waiting that were tried before."""
    file_saves: int = 0
    """Held back until they are asked for."""
    file_save_tokens: int = 0
    to_remove: int = 0
    """Forgotten episodes and agents that the graph may still hold."""
    tokens_today: int = 0
    daily_tokens: int = 0
    last_error: str | None = None
    notices: list[str] = []


class GraphNode(Struct, kw_only=True):
    """An entity that Graphiti found in an agent's episodes."""

    agent: str
    name: str
    summary: str
