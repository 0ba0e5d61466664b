"""Views, threads, signals and calls in any order."""

import gc
import threading

import numpy as np
import pytest
from command import DIGITS
from models import WHILE, WHILE_OPTIONS, in_new_process, loop, pack
from tiny_models import Tensor, identity, indices

import deputy


def test_a_view_keeps_its_interpreter():
    interpreter = deputy.Interpreter(model_content=bytearray(identity(Tensor([1 << 20])).read_bytes()))
    interpreter.allocate_tensors()
    interpreter.tensor(0)()[...] = 7
    part = interpreter.tensor(0)()[5:]
    del interpreter
    gc.collect()
    assert (part == 7).all()


def test_nothing_moves_under_a_view():
    interpreter = deputy.Interpreter(identity(Tensor([-1]), aliases=[b"x"]))
    interpreter.allocate_tensors()
    view = memoryview(interpreter.tensor(0)())
    runner = interpreter.get_signature_runner()
    for move in (interpreter.profile, lambda: runner(x=np.zeros(9, np.float32))):
        with pytest.raises(RuntimeError, match="still refers"):
            move()
    view.release()
    runner(x=np.zeros(9, np.float32))


def test_a_constant_cannot_be_written():
    interpreter = deputy.Interpreter(DIGITS)
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(1)()[...] = 0
    with pytest.raises(ValueError, match="is a constant"):
        interpreter.set_tensor(1, interpreter.get_tensor(1))


def test_an_error_holds_no_view():
    interpreter = deputy.Interpreter(DIGITS)
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="is a constant") as kept:
        interpreter.set_tensor(1, interpreter.get_tensor(1))
    interpreter.invoke()
    assert kept.tb is not None


def test_another_thread_runs_during_an_invoke_and_can_only_cancel():
    interpreter = deputy.Interpreter(loop())
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, [True])
    errors = []

    def invoke():
        try:
            interpreter.invoke()
        except RuntimeError as error:
            errors.append(str(error))

    worker = threading.Thread(target=invoke, daemon=True)
    worker.start()
    with pytest.raises(RuntimeError, match="in use on another thread"):
        while worker.is_alive():
            interpreter.get_input_details()
    for call in (interpreter.invoke, interpreter.reset_all_variables, interpreter.tensor(0), interpreter.plan):
        with pytest.raises(RuntimeError, match="in use on another thread"):
            call()
    while worker.is_alive():
        interpreter.cancel()
        worker.join(0.01)
    assert "cancelled" in errors[0]
    interpreter.set_tensor(0, [False])
    interpreter.invoke()


LOOPING = """
    import os, signal, threading, time, deputy
    interpreter = deputy.Interpreter("loop.tflite")
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, [True])

    def wait_for_the_invoke():
        try:
            while interpreter.get_input_details():
                time.sleep(0.01)
        except RuntimeError:
            time.sleep(0.2)

    def meanwhile(*steps):
        threading.Thread(target=lambda: [step() for step in (wait_for_the_invoke, *steps)]).start()

    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)
"""


def test_ctrl_c_ends_an_endless_invoke():
    loop()
    printed = in_new_process(f"""{LOOPING}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    meanwhile(interrupt)
    try:
        interpreter.invoke()
    except KeyboardInterrupt:
        print("interrupted")
    interpreter.set_tensor(0, [False])
    interpreter.invoke()
    print(interpreter.get_tensor(1))
    try:
        interrupt()
        time.sleep(60)
    except KeyboardInterrupt:
        print("interrupted")
    """)
    assert printed == "interrupted\n[False]\ninterrupted\n"


def test_an_applications_own_handler_does_not_end_it():
    loop()
    printed = in_new_process(f"""{LOOPING}
    signal.signal(signal.SIGINT, lambda *_: print("handled"))
    meanwhile(interrupt, lambda: time.sleep(0.3), lambda: print("still running"), interpreter.cancel)
    try:
        interpreter.invoke()
    except RuntimeError:
        pass
    """)
    assert printed == "still running\nhandled\n"


def test_python_may_exit_while_daemon_threads_invoke():
    printed = in_new_process(f"""
        import threading, time, deputy
        def work():
            interpreter = deputy.Interpreter("{DIGITS}")
            interpreter.allocate_tensors()
            while True:
                interpreter.invoke()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        print("done")
    """)
    assert printed == "done\n"


def test_random_calls_only_raise():
    identity(Tensor([-1], "string"), Tensor([-1, 2]), Tensor([0], "int8"), aliases=[b"a", b"b", b"c"])
    printed = in_new_process(f"""
        import random, numpy as np, deputy
        random.seed(1)
        indices = [0, 0, 0, 1, 2, 13, 24, -1, 99, 2**40, None, "0", 1.0]
        shapes = [[1], [3], [2, 2], [0, 2], [1, 16, 16, 1], [3, 16, 16, 1], [], [-1], [2**30] * 3, [1] * 20, 3, None]
        values = [np.array(["a"]), np.array([b"", b"b", b"cc"]), np.zeros((2, 2), "f4"), np.zeros((1, 2), "f4"), None,
                  np.zeros(0, "i1"), np.zeros((1, 16, 16, 1), "f4"), np.zeros((3, 16, 16, 1), "f4"), [[1], []]]
        pick, held, succeeded = random.choice, [], set()
        calls = dict(
            allocate=lambda it: it.allocate_tensors(),
            invoke=lambda it: it.invoke(),
            profile=lambda it: it.profile(),
            resize=lambda it: it.resize_tensor_input(pick(indices), pick(shapes), pick([True, False])),
            set=lambda it: it.set_tensor(pick(indices), pick(values)),
            get=lambda it: it.get_tensor(pick(indices), pick([0, 0, 0, 1, -1])),
            hold=lambda it: held.append(it.tensor(pick(indices))()),
            touch=lambda it: [view.fill(1) if view.flags.writeable else view.sum() for view in held],
            drop=lambda it: held.clear(),
            details=lambda it: it.get_tensor_details(pick(indices)),
            plan=lambda it: it.plan(pick(indices)),
            reset=lambda it: it.reset_all_variables(),
            cancel=lambda it: it.cancel(),
            sign=lambda it: it.get_signature_runner()(a=pick(values[:3]), b=pick(values[1:4]), c=values[5]),
        )
        for life in range(300):
            path = pick(["identity.tflite", "{DIGITS}"])
            it = deputy.Interpreter(path, experimental_preserve_all_tensors=life % 2, backends="reference")
            for name, call in random.choices(list(calls.items()), k=100):
                try:
                    call(it)
                    succeeded.add(name)
                except (ValueError, TypeError, RuntimeError):
                    pass
        print(calls.keys() - succeeded)
    """)
    assert printed == "set()\n"


def test_a_called_subgraphs_tensors_can_be_read_only_if_they_are_preserved():
    for preserves in False, True:
        interpreter = deputy.Interpreter(str(loop()), experimental_preserve_all_tensors=preserves)
        interpreter.allocate_tensors()
        interpreter.invoke()
        if preserves:
            assert interpreter.get_tensor(0, 1).tolist() == [False]
        else:
            with pytest.raises(ValueError, match="is not kept"):
                interpreter.get_tensor(0, 1)


def test_preserving_tensors_leaves_a_signature_that_is_also_called_its_outputs():
    flag = Tensor([1], "bool").table()
    node = {0: 0, 1: indices(0), 2: indices(1), 3: WHILE_OPTIONS, 4: {0: 1, 1: 2}}
    main = {0: [flag, flag], 1: indices(0), 2: indices(1), 3: [node]}
    unchanged = {0: [flag], 1: indices(0), 2: indices(0), 3: []}
    inner = {**node, 4: {0: 1, 1: 3}}
    body = {0: [flag, flag], 1: indices(0), 2: indices(0), 3: [inner]}
    content = pack([main, unchanged, body, unchanged], {0: WHILE, 3: WHILE}, [{0: [], 1: [], 2: b"body", 4: 2}])
    interpreter = deputy.Interpreter(model_content=content, experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert interpreter.get_tensor(1).tolist() == [False]
