"""`versus` on files whose outputs are the same text."""

import pytest

from tests.scripted_judge import verdict


def runs(save, column):
    def row(name, number):
        shared = {"id": number, "input": f"Q{number}", "output": f"A{number}", "model": name}
        return shared | ({column: f"{name} says {number}"} if column else {})

    return [str(save([row(name, 1), row(name, 2)], name).absolute()) for name in ("old", "new")]


@pytest.mark.parametrize("column", ["generated", "what_it_said"])
def test_files_that_share_their_outputs_are_refused_with_the_column_that_differs(save, cli, judge, column):
    judge.default = verdict(better="tie")
    files = runs(save, column)
    refusal = cli("versus", *files)
    assert (refusal.returncode, judge.calls) == (2, 0)
    assert f"--map output={column}" in refusal.stderr
    assert (cli("versus", *files, "--map", "output=output").returncode, judge.calls) == (0, 0)
    assert (cli("versus", *files, "--map", f"output={column}").returncode, judge.calls) == (0, 4)


def test_two_models_may_really_give_the_same_replies(save, cli, judge):
    assert (cli("versus", *runs(save, None)).returncode, judge.calls) == (0, 0)
