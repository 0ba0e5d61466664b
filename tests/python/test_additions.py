"""What the package has and LiteRT lacks. tests/peer/test_interpreter.py has what they share."""

import ctypes
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest
from command import DIGITS, ROOT, report
from models import CUSTOM, FAULTY, NEG, VENDOR, in_new_process, one_node
from tiny_models import LOGISTIC, Tensor, chain, identity

import deputy

EXAMPLE = ROOT / "build/lib/deputy/libdeputy_example.so"
REGISTERERS = ROOT / "build/tests/libregisterers.so"


def compute(interpreter, values=(1, 2)):
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.float32([values]))
    interpreter.invoke()
    return interpreter.get_tensor(1)[0].tolist()


def test_the_plan_is_the_commands():
    plan = deputy.Interpreter(DIGITS, backends=f"{EXAMPLE},cpu").plan()
    printed = report("plan", DIGITS, "--backends", "example,cpu")
    assert [vars(node) for node in plan.nodes] == [
        {key: node[key] for key in ("index", "op", "backend", "partition", "declined")} for node in printed["nodes"]
    ]
    assert [vars(partition) for partition in plan.partitions] == printed["partitions"]
    assert plan.nodes[0].declined["example"] in str(plan)


@pytest.mark.parametrize(
    ("backends", "first"),
    [
        ("reference", "reference"),
        (["reference", "cpu"], "reference"),
        (("cpu", {"fuse": False, "min_nodes": 2}), "cpu"),
        ([("cpu", {"min_nodes": 99}), "reference"], "reference"),
        (FAULTY, "faulty"),
    ],
)
def test_backends_as_text_and_as_values(backends, first):
    with warnings.catch_warnings(action="ignore"):
        assert deputy.Interpreter(DIGITS, backends=backends).plan().nodes[0].backend == first


def test_the_default_list_and_the_resolver_type(monkeypatch):
    def first(**options):
        return deputy.Interpreter(DIGITS, **options).plan().nodes[0].backend

    assert first() == "cpu"
    assert first(experimental_op_resolver_type=deputy.OpResolverType.BUILTIN_REF) == "reference"
    monkeypatch.setenv("DEPUTY_BACKENDS", "reference")
    assert (first(), first(backends="cpu")) == ("reference", "cpu")


def test_a_path_needs_no_quoting_and_no_folder():
    Path("a:b,c'd").symlink_to(FAULTY)
    assert deputy.Interpreter(DIGITS, backends=Path("a:b,c'd")).plan().nodes[0].backend == "faulty"
    assert deputy.conform(Path("a:b,c'd"), filter="NEG/float32")


@pytest.mark.parametrize(
    ("backends", "error", "message"),
    [
        ("tpu", ValueError, "known backends: .*cpu.*vulkan"),
        ([("cpu", {"colour": "red"})], ValueError, "no option 'colour'"),
        ([("cpu", {"fuse": ctypes.c_void_p(8)})], ValueError, "fuse"),
        ([], ValueError, "empty"),
        ([3], TypeError, "a name, a path"),
        ({"cpu": {}}, TypeError, "a name, a path"),
        ("./none.so:required=true", ValueError, "no such file"),
    ],
)
def test_wrong_backends(backends, error, message):
    with pytest.raises(error, match=message):
        deputy.Interpreter(DIGITS, backends=backends)


def test_a_fallback_is_an_event_and_a_warning(capfd):
    interpreter = deputy.Interpreter(model_content=one_node(NEG), backends=[(VENDOR, {"offset": -1})])
    with pytest.warns(deputy.FallbackWarning, match="the device is gone") as caught:
        assert compute(interpreter) == [-1, -2]
    (event,) = interpreter.events
    assert (event.kind, event.nodes, event.successors) == ("run_failed", [0], ["reference"])
    assert [(each.message.args[0], each.filename) for each in caught] == [(event, __file__)]
    with warnings.catch_warnings(action="error"):
        compute(interpreter)
    assert capfd.readouterr() == ("", "")


def test_a_delegate_that_was_asked_for_does_not_fall_back():
    def delegated(offset):
        delegate = deputy.load_delegate(VENDOR, {"offset": offset})
        return deputy.Interpreter(model_content=one_node(NEG), experimental_delegates=[delegate])

    assert compute(delegated(10)) == [9, 8]
    with pytest.raises(RuntimeError, match="the device is gone"):
        compute(delegated(-1))


def test_the_profile_covers_each_node_in_order():
    interpreter = deputy.Interpreter(DIGITS)
    computed = [node.index for node in interpreter.plan().nodes if node.backend != "constant"]
    spans = interpreter.profile()
    assert {node for span in spans for node in span.nodes} <= set(computed)
    assert (spans[0].backend, spans[0].ops[0]) == ("cpu", "CONV_2D")
    assert computed[-1] in spans[-1].nodes
    times = [time for span in spans for time in (span.begin_ns, span.end_ns)]
    assert times == sorted(times)


def test_a_tensor_between_nodes_is_an_error_unless_it_is_preserved():
    interpreter = deputy.Interpreter(chain(3), backends="reference")
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        interpreter.get_tensor(1)


@pytest.mark.parametrize(("name", "factor"), [("register_custom", 2), ("register_builtin", 3), ("register_opaque", 4)])
def test_registerers_by_name_and_by_callable(name, factor):
    model = one_node(LOGISTIC) if name == "register_builtin" else one_node(CUSTOM, b"Scale")
    Path("model.tflite").write_bytes(model)
    # Apart, because an opaque kernel makes Deputy's symbols global.
    printed = in_new_process(f"""
        import ctypes, deputy
        deputy.load_library("{REGISTERERS}")
        function = ctypes.CDLL("{REGISTERERS}").{name}
        for registerer in ("{name}", lambda address: function(ctypes.c_void_p(address))):
            interpreter = deputy.InterpreterWithCustomOps([registerer], model_path="model.tflite")
            interpreter.allocate_tensors()
            interpreter.tensor(0)()[...] = 1, 2
            interpreter.invoke()
            print(interpreter.get_tensor(1).tolist(), interpreter.plan().nodes[0].backend)
        try:
            deputy.InterpreterWithCustomOps(["register_nothing"], model_path="model.tflite")
        except ValueError as error:
            print(error)
    """).splitlines()
    assert printed[:2] == [f"[[{factor}.0, {2 * factor}.0]] operator"] * 2
    assert "the registration is null" in printed[2]


def test_conform_is_true_or_says_why_not():
    assert deputy.conform("cpu", filter=["LOGISTIC/float32", "TANH/int8"]).passed > 10
    assert not deputy.conform(EXAMPLE, filter="TANH")  # it takes none

    broken = (FAULTY, {"fault": "dropped_activation"})
    result = deputy.conform(broken, filter="CONV_2D/float32/activation")
    assert not result and result.failed == len(result.faults) > 0
    assert f"failed {result.faults[0].name}: output 0 is wrong" in repr(result)
    Path("known.txt").write_text("\n".join(["format 1", *(case.name for case in result.faults)]))
    assert deputy.conform(broken, filter=["CONV_2D/float32/activation", "NEG/float32"], known_failures="known.txt")
    with pytest.raises(ValueError, match="no backend '--help'"):
        deputy.conform("--help")


def test_diff_names_the_node():
    picture = np.random.default_rng(0).random((2, 16, 16, 1), np.float32)
    clean = deputy.diff(DIGITS.read_bytes(), "cpu", {"picture": picture})
    assert clean and clean.checked > 3
    result = deputy.diff(DIGITS, (FAULTY, {"fault": "dropped_activation"}), [picture], reproducer="case.tflite")
    assert not result and (result.culprits[0].index, result.culprits[0].op) == (0, "CONV_2D")
    assert "node 0 (CONV_2D) on faulty" in repr(result)
    deputy.Interpreter(result.culprits[0].reproducer).allocate_tensors()
    with pytest.raises(ValueError, match="float64"):
        deputy.diff(DIGITS, inputs=[picture.astype(float)])


def test_a_value_of_the_other_byte_order_keeps_its_numbers():
    interpreter = deputy.Interpreter(identity(Tensor([2])))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.array([1, 2], ">f4"))
    assert interpreter.get_tensor(0).tolist() == [1, 2]


def test_a_name_that_is_not_utf8_is_still_text():
    interpreter = deputy.Interpreter(identity(Tensor([1], name=b"caf\xe9")))
    assert interpreter.get_input_details()[0]["name"] == "caf\N{REPLACEMENT CHARACTER}"
    with pytest.raises(ValueError, match="caf"):
        interpreter.get_tensor(0)


def test_everything_public_has_a_docstring():
    things = [getattr(deputy, name) for name in deputy.__all__ if name != "__version__"]
    members = [member for thing in things for name, member in vars(thing).items() if not name.startswith("_")]
    callables = [member for member in members if inspect.isfunction(member) or isinstance(member, property)]
    assert len(callables) > 20
    assert [thing for thing in things + callables if not thing.__doc__] == []
