"""A session's own instructions and decisions that its summary lost."""

from collections.abc import Iterator

from tellback.core.prompts import gist, own_words
from tellback.core.results import RecallItem
from tellback.core.rules import instructions_in
from tellback.features.recall.items import Scope
from tellback.features.rules import is_covered
from tellback.features.sessions.recap import answered_questions, text_of
from tellback.search.turns import decisions_in
from tellback.store import activity, reading

_QUOTED_CHARACTERS = 200
_LONGEST_PROMPT = 1500


def lost_words(scope: Scope) -> Iterator[RecallItem]:
    """Yield them newest first. Where the log has no summary that can be read, all count as lost."""
    with scope.agent.read() as database:
        steps = activity.standing_steps(database, scope.session_id, scope.stop)
        prompts = reading.read_messages(database, "", [step.row for step in steps if step.kind == "prompt"])
        summaries = [step for step in steps if step.kind == "summary" and step.row > max(prompts, default=0)]
        known = "\n".join(text_of(database, step.row) for step in summaries)
        questions = {step.row: question for step, question in answered_questions(database, steps)}
    for row, prompt in sorted(prompts.items(), reverse=True):
        words = own_words(prompt.content)
        if row in questions:
            said, lead = [words], f'Asked "{gist(questions[row], _QUOTED_CHARACTERS)}", the user'
        else:
            decided = decisions_in(words) if len(words) <= _LONGEST_PROMPT else []
            said, lead = [sentence for sentence, _ in instructions_in(words)] + decided, "The user"
        if lost := [sentence for sentence in dict.fromkeys(said) if not is_covered(sentence, known)]:
            known += "\n" + "\n".join(lost)
            text = f'{lead} said in this session: "{gist(" … ".join(lost), _QUOTED_CHARACTERS)}"'
            yield RecallItem(
                id=prompt.id, session_id=prompt.session_id, timestamp=prompt.timestamp, text=text
            )
