import inspect
import json
from dataclasses import asdict

import pytest

import likewise
from likewise.app.evaluation import commands

BRIEF = {"learners": ["rca"], "descriptors": ["histogram"], "searches": 6, "rounds": 2, "repeats": 2}


def without_times(figures):
    return figures | {"learners": [one | {"fit_seconds": 0} for one in figures["learners"]]}


def test_the_function_returns_what_the_command_writes_and_writes_nothing_unasked(folder, evaluate, tmp_path):
    result = likewise.evaluate(str(folder), **BRIEF)
    assert isinstance(result, likewise.Evaluation) and list(tmp_path.iterdir()) == [folder]
    by_command = evaluate(folder)
    assert without_times(json.loads(json.dumps(asdict(result)))) == without_times(by_command.figures)
    assert result.verdict[0] in by_command.stdout and result.cautions[0] in by_command.stderr


def test_the_function_has_every_flag_of_the_command_with_its_default():
    function, command = (
        {name: parameter.default for name, parameter in inspect.signature(one).parameters.items()}
        for one in (likewise.evaluate, commands.evaluate)
    )
    differing = {name for name in command if function.get(name) != command[name]}
    assert differing - {"context"} == {"output", "as_json"}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"learners": "magic"}, "Unknown learner 'magic'"),
        ({"descriptors": []}, "at least one descriptor"),
        ({"repeats": 0}, "`repeats` must be an int from 1 to 100, not 0"),
        ({"searches": 6.5}, "`searches` must be an int"),
        ({"seed": -1}, "`seed` must be an int from 0"),
        ({"wrong_marks": float("nan")}, "from 0 to 1"),
        ({}, "Cannot read absent"),
    ],
)
def test_a_wrong_argument_raises_the_public_error(shared_decoders, wrong, cause):
    with pytest.raises(likewise.InvalidRequest, match=cause):
        likewise.evaluate("absent", **BRIEF | wrong)
