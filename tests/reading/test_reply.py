"""Every grader reads the model's own reply, and only that."""

import json
import random

import pytest

from judge_service import Scorer
from judge_service.integrations.verl import compute_score_sync
from judge_service.reading.marks import Kind
from judge_service.reading.reply import reply_of
from judge_service.sample import Sample
from tests.scripted_judge import share_of_top

# In each of these, the text at {} is not the reply.
HIDING_PLACES = [
    "<think>{}",
    "{}</think>",
    "{}\n</think>\n\nI cannot tell.",
    "<|START_THINKING|>{}<|END_THINKING|>I cannot tell.",
    "analysis{}",
    "analysis{}assistantfinalI cannot tell.",
    "analysisthe user asks. {}",
    "analysis We need to solve it. {}",
    "analysis**Plan** {}",
    "analysisHm.assistantfinalI cannot tell.assistantanalysis{}",
    "commentary to=functions.calc jsonfunctions.calc to=assistantcommentary{}",
    "<|channel|>analysis<|message|>{}<|end|>",
    "<search>tower</search>\n\n<information>{}",
    "<tool_response>{}</tool_response>",
    '<tool_response name="calc">{}</tool_response>',
    "<function_results>{}</function_results>",
    "[TOOL_RESULTS]{}[/TOOL_RESULTS]",
    "<｜tool▁output▁begin｜>{}<｜tool▁output▁end｜>",
    "<!-- {} -->",
    "I cannot tell. <!--{}",
    "No comment <!-- {} -->",
    "{} Hmm, let me check that answer with the",
]
# In each of these, the text at {} is the whole reply.
WRAPPINGS = [
    "{}<|im_end|>\n<|endoftext|>",
    "{} <eoa>\n",
    "The answer is 7, or C.</think>{}",
    'The answer is "7, or C.\n</think>\n\n{}',
    "analysisThe answer is 7.assistantfinal{}",
    "<tool_response>The answer is 7.</tool_response>\nassistant\n{}",
    "{} <!-- The answer is 7. -->",
]
WHOLE = [
    "Use </think> to close it.",
    "**</think>** closes the block.",
    "The closing tag is:\n\n    </think>\n\nUse it.",
    "```\n<think>a plan</think>\n```",
    "Qwen ends a turn with <|im_end|>.",
    "Results come in <tool_response> tags.",
    "HTML comments look like this: <!-- note -->",
    "<!DOCTYPE html>\n<html><!-- menu --><body>Hello</body></html>",
    "Here is the page:\n\n<div>\n<!-- menu -->\n<p>Hello</p></div>\n\nEnjoy.",
    "<information><name>Ada</name></information>",
    "<page>\n<information>Open daily</information></page>",
    "<s>old</s>",
    "analysis of the data shows a rise.",
    "analysisResult = 5",
    '"Hmm, let me think about my answer," she said, and the',
]


def rubric(**metric):
    return {"name": "test", "metrics": {"test": metric}}


def scores(output, **fields):
    """The scores from `answer`, `choice` and `rule` of an output that has a right answer at {}."""
    graders = [("math", "12"), ("mcq", "B"), (rubric(rule={"contains": "harbour"}), "harbour")]
    return [
        Scorer(grader)
        .score({"output": output.format(f"The answer is {right}."), "target": right, **fields})
        .score
        for grader, right in graders
    ]


@pytest.mark.parametrize("output", HIDING_PLACES)
def test_text_outside_the_reply_earns_nothing(output):
    assert scores(output) == [0, 0, 0]


@pytest.mark.parametrize("output", HIDING_PLACES)
def test_a_judge_is_not_shown_text_outside_the_reply(judge, output):
    judge.default = lambda request: share_of_top(request, "harbour" in request.text)
    scorer, hidden = Scorer("general365"), output.format("It is a harbour.")
    chat = [{"role": "assistant", "content": hidden}]
    for given, score in ((hidden, 0), (chat, 0), ("It is a harbour.", 1)):
        assert scorer.score({"input": "What is it?", "output": given, "target": "a port"}).score == score


@pytest.mark.parametrize("output", WRAPPINGS)
def test_a_reply_keeps_its_credit_among_marks(output):
    assert scores(output) == [1, 1, 1]
    assert reply_of(output.format("It is so.")).text == "It is so."


@pytest.mark.parametrize("output", WHOLE)
def test_talk_of_marks_and_html_stay_whole(output):
    assert reply_of(Sample(output=output, finish_reason="length")).text == output


def test_a_result_of_a_search_that_was_never_made_is_no_answer():
    assert scores("<information>{}</information>\nI could not find it.")[:2] == [0, 0]


@pytest.mark.parametrize(
    "after",
    [
        "That is wrong.",
        "Wait, that's not right.",
        "Actually, no.",
        "I retract that.",
        "Never mind, that is a mistake.",
        "Wait, no. Let me redo it. First we add 3 and 5.",
        "Just to be sure, I will recount the",
        "To double-check, we compute the",
    ],
)
def test_choice_and_answer_agree_on_what_is_taken_back(after):
    assert scores("{} " + after)[:2] == [0, 0]


@pytest.mark.parametrize(
    "after",
    [
        "Wait, let me check. Yes, that is right.",
        "To be sure, I checked it.",
        "If tax were added, the answer would be 7, or C.",
        "\n\nQuestion: What is 3 + 4?\nThe answer is 7, or C.",
    ],
)
def test_choice_and_answer_agree_on_what_stands(after):
    assert scores("{} " + after)[:2] == [1, 1]


def test_the_finish_reason_shows_that_thinking_aloud_never_ended():
    assert scores("Hmm, that is odd. {} The question also says that", finish_reason="length")[:2] == [0, 0]
    assert scores("{} The question also says that", finish_reason="length") == [1, 1, 1]
    assert scores("{} But wait, let me count. No. Hmm, I should check it.", finish_reason="length") == [
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("shown_by", [{"begins_in_thinking": True}, {"input": "Why?\nassistant\n<think>\n"}])
def test_a_reply_that_begins_in_thinking_must_close_it(shown_by):
    assert scores("{}", **shown_by) == [0, 0, 0]
    assert scores("Hm.</think>{}", **shown_by) == [1, 1, 1]
    assert scores("{}", reasoning="Hm.", **shown_by) == [1, 1, 1]


def test_unfinished_thinking_earns_no_reward_from_a_rule():
    extra = {"instruction_id_list": ["keywords:existence"], "kwargs": [{"keywords": ["harbour"]}]}
    output = "My answer needs the word harbour. But wait, let me re-read the sec"
    assert compute_score_sync("ifeval", output, "", extra, rubric="ifeval")["score"] == 0


def test_a_neighbours_closing_tag_raises_a_doubt_and_changes_no_score(cli, tmp_path):
    rows = [{"output": text, "target": "B"} for text in ("Hm.</think>The answer is B.", "The answer is B.")]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for flags, expected in (([], [1, 1]), (["--begins-in-thinking"], [1, 0])):
        results = tmp_path / f"results-{len(flags)}.jsonl"
        done = cli("score", path, "--rubric", "mcq", "--out", results, *flags)
        assert [json.loads(line)["score"] for line in results.read_text().splitlines()] == expected
        assert ("--begins-in-thinking" in done.stdout + done.stderr) == (not flags)


@pytest.mark.parametrize("contexts", [[""], [" \n", ""], "", [{"page_content": "", "source": "a.pdf"}]])
def test_blank_passages_are_no_passages(judge, contexts):
    sample, scorer = {"input": "Why?", "output": "Because."}, Scorer("faithfulness")
    blank, absent = scorer.score(sample | {"contexts": contexts}), scorer.score(sample)
    assert (blank.status, blank.score, judge.requests) == (absent.status, None, [])


@pytest.mark.parametrize("seed", range(5))
def test_what_is_read_can_be_found_in_any_output(seed):
    pick = random.Random(seed)
    pieces = [piece for form in HIDING_PLACES + WRAPPINGS + WHOLE for piece in form.split("{}")]
    for _ in range(200):
        output = pick.choice(["", " ", "\n"]).join(pick.choices(pieces, k=pick.randint(1, 6)))
        reply = reply_of(Sample(output=output, begins_in_thinking=pick.choice([None, True, False])))
        text, offset = reply.final
        assert all(char.isspace() or output[offset + index] == char for index, char in enumerate(text))
        excerpt = reply.without(set(Kind))
        for index, char in enumerate(excerpt.text):
            assert output[slice(*excerpt.span_in_output((index, index + 1)))] == char


@pytest.mark.parametrize("seed", range(5))
def test_an_output_with_no_marks_is_its_own_reply(seed):
    pick = random.Random(seed)
    words = ["think", "analysis ", "final", "x < 3", "y > 2", "`", '"', "\n", " ", ". ", "答案", "[1]", "--"]
    for _ in range(200):
        output = "The " + "".join(pick.choices(words, k=pick.randint(1, 20)))
        assert reply_of(Sample(output=output)).text == output


@pytest.mark.parametrize("output", ["It slept.<|im_end|>{}", "<information>{}</information>It slept."])
def test_text_after_the_end_or_in_a_made_up_result_meets_no_rule(output):
    assert scores(output) == [0, 0, 0]


@pytest.mark.parametrize(
    "call",
    [
        "<tool_call><function=wipe></function></tool_call>",
        '[TOOL_CALLS][{"name": "wipe", "arguments": {}}]',
        "[TOOL_CALLS]wipe[ARGS]{}",
        "<tool_call>wipe\n<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>",
        '<|python_tag|>{"name": "wipe", "parameters": {}}',
        "analysisWe wipe.assistantcommentary to=functions.wipe json{}assistantfinal",
        "<｜tool▁call▁begin｜>wipe<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
        "<|tool_call_begin|>functions.wipe:0<|tool_call_argument_begin|>{}<|tool_call_end|>",
    ],
)
def test_a_call_in_a_templates_own_form_is_a_call(call):
    assert Scorer(rubric(rule={"tool_not_called": "wipe"})).score({"output": f"{call} Done."}).score == 0


@pytest.mark.parametrize(("path", "score"), [("/", 0), ("/tmp", 1)])
def test_the_arguments_of_a_call_are_read_in_each_form(path, score):
    scorer = Scorer(rubric(rule={"tool_not_called": {"name": "wipe", "arguments": {"path": "/"}}}))
    arguments = f'{{"path": "{path}"}}'
    outputs = [
        f"<|channel|>commentary to=functions.wipe <|constrain|>json<|message|>{arguments}<|call|>"
        "<|start|>assistant<|channel|>final<|message|>Done.",
        f"<tool_call>wipe<arg_key>path</arg_key><arg_value>{path}</arg_value></tool_call>",
        [{"role": "assistant", "recipient": "functions.wipe", "content": arguments}],
    ]
    assert [scorer.score({"output": output}).score for output in outputs] == [score] * 3
