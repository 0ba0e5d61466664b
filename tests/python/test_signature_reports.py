"""`Plan` and `diff` say which signature they cover."""

import numpy as np
import pytest
from models import FAULTY
from tiny_models import two_signatures

import deputy


def test_a_plan_names_the_other_signatures():
    interpreter = deputy.Interpreter(str(two_signatures()))
    plan = interpreter.plan()
    assert (plan.signature, plan.other_signatures) == ("first", ["second"])
    assert "only signature 'first'; the model also has 'second'" in str(plan)
    plan = interpreter.get_signature_runner("second").plan()
    assert (plan.signature, plan.other_signatures) == ("second", ["first"])
    assert [node.op for node in plan.nodes] == ["LEAKY_RELU", "ADD"]


def test_diff_checks_the_chosen_signature():
    model, backends = two_signatures(), [(str(FAULTY), {"fault": "ignored_alpha"})]
    result = deputy.diff(model, backends)
    assert result and "only signature 'first'; the model also has 'second'" in repr(result)
    ones = np.ones([1, 4], "float32")
    # On these inputs alpha has no effect, so it takes the second invoke, on inputs of diff's own, to show the fault.
    hidden = deputy.diff(model, backends, {"value": ones, "offset": -ones}, signature="second")
    assert hidden.culprits[0].message.startswith("on run 2")
    result = deputy.diff(model, backends, {"value": -ones, "offset": ones}, signature="second")
    assert ([culprit.op for culprit in result.culprits], result.other_signatures) == (["LEAKY_RELU"], ["first"])
    with pytest.raises(ValueError, match="the model has 'first', 'second'"):
        deputy.diff(model, signature="third")
