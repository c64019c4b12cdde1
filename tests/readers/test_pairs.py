"""Pairing the rows of several files."""

from hypothesis import given
from hypothesis import strategies as st

from judge_service.errors import InputError
from judge_service.sample import Sample
from judge_service.versus.pairs import Pairs
from judge_service.versus.shared_questions import OutputFile

# Whether a file has ids, and each row's id and question.
files = st.tuples(
    st.booleans(), st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=6)
)


def made(name, has_ids, rows):
    samples = [
        Sample(id=id_ if has_ids else index, input=f"Ask {asked}.", output=f"{asked} {name}{index}")
        for index, (id_, asked) in enumerate(rows)
    ]
    return OutputFile(name, samples, has_ids)


@given(files, files)
def test_whatever_the_ids_a_pair_is_of_one_question_and_no_row_is_lost_quietly(one, other):
    a, b = made("a", *one), made("b", *other)
    shared = {row.input for row in a.rows} & {row.input for row in b.rows}
    try:
        pairs = Pairs([a, b], "metadata.baseline")
    except InputError:
        assert not shared
        return
    asked = {}
    for pair in pairs:
        assert pair.input == f"Ask {pair.output[0]}." == f"Ask {pair.metadata['baseline'][0]}."
        assert asked.setdefault(pair.id, pair.input) == pair.input
    assert set(asked.values()) == shared
    said = {*pairs.lacking("a"), *pairs.lacking("b")}
    left_out = [
        row
        for each in pairs.joined.questions
        if each.id in said
        for rows in each.attempts.values()
        for row in rows
    ]
    judged = {text for pair in pairs for text in (pair.output, pair.metadata["baseline"])}
    assert len(judged) + len(left_out) == len(a.rows) + len(b.rows)
