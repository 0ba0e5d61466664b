"""Pre-forking servers. Each runs in a process of its own, since pytest's has used every driver."""

import pytest
from command import DEPUTY, DIGITS, ROOT, shared
from models import VENDOR, in_new_process, one_node

DRIVEN = ROOT / "build/tests/process/libdeputy_driven.so"

SERVER = f"""
import multiprocessing, os, sys, warnings
import numpy as np
import deputy

warnings.simplefilter("ignore")

def start(backends, **options):
    interpreter = deputy.Interpreter({str(DIGITS)!r}, num_threads=2, backends=backends, **options)
    interpreter.allocate_tensors()
    return interpreter

def answer(request):
    given, taken = server.get_input_details()[0], server.get_output_details()[0]
    server.set_tensor(given["index"], np.random.default_rng(request).random(given["shape"], np.float32))
    server.invoke()
    return server.get_tensor(taken["index"]).tobytes()

def facts():
    return sorted({{node.backend for node in server.plan().nodes}}), [event.kind for event in server.events]

def serve(request):
    return answer(request), facts()

def in_child(work):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        work()
        sys.exit()  # with every destructor
    assert os.waitpid(child, 0)[1] == 0
"""

BACKENDS = {
    "threads": "cpu",
    "isolate": "cpu:isolate=true",
    "via": f"cpu:via='{DEPUTY} worker'",
    "vulkan": "vulkan:required=true,cpu",
    "opencl": "opencl:required=true,cpu",
    "driver": f"{DRIVEN}:required=true",
    "verified": f"{DRIVEN}:verify=3,cpu",
    "plain": f"{ROOT}/build/lib/deputy/libdeputy_example.so,cpu",
}


@pytest.mark.parametrize("initializer", ["None", "restart"], ids=["inherited", "replaced"])
@pytest.mark.parametrize("backends", BACKENDS.values(), ids=BACKENDS)
def test_every_answer_of_a_pool_is_its_own_requests(backends, initializer):
    in_new_process(f"""{SERVER}
def restart():
    global server
    server = start({backends!r})

restart()
expected = [serve(request) for request in range(60)]
assert len({{answer for answer, _ in expected}}) == 60 and facts()[1] == []
with multiprocessing.get_context("fork").Pool(3, {initializer}) as pool:
    pending = pool.map_async(serve, range(60), chunksize=2)
    assert [serve(request) for request in range(60)] == expected
    assert pending.get(100) == expected
assert serve(0) == expected[0]
""")


@pytest.mark.parametrize("backends", BACKENDS.values(), ids=BACKENDS)
def test_children_and_grandchildren_exit_without_disturbing_the_parent(backends):
    in_new_process(f"""{SERVER}
server = start({backends!r})
expected = serve(1)
assert expected != serve(2) and facts()[1] == []

def check():
    assert serve(1) == expected

def check_and_fork():
    check()
    in_child(check)
    check()

for work in (lambda: None, check_and_fork):
    in_child(work)
    check()
""")


def test_a_child_plans_again_for_a_worker_that_takes_no_inlined_composites():
    in_new_process(f"""{SERVER}
server = deputy.Interpreter({str(shared("models/real/sdpa_composite.tflite"))!r}, backends="vulkan:required=true,cpu")
server.allocate_tensors()
expected = answer(1)
assert expected != answer(2) and "runtime" not in facts()[0]

def check():
    assert answer(1) == expected
    assert "runtime" in facts()[0] and facts()[1] == []

in_child(check)
""")


@pytest.mark.parametrize("plugin", ["vulkan", "opencl", DRIVEN], ids=["vulkan", "opencl", "driver"])
def test_without_a_worker_a_child_falls_back_and_says_why(plugin):
    said = in_new_process(f"""{SERVER}
server = start("cpu")
expected, (on_cpu, _) = serve(1)
server = start("{plugin},cpu")
os.environ["DEPUTY_WORKER"] = "/absent"

def check():
    assert serve(1) == (expected, (on_cpu, ["unavailable"]))
    print(*(event.message for event in server.events))

in_child(check)
""")
    assert "after a fork" in said and "/absent" in said


@pytest.mark.parametrize("backends", ["isolate", "via", "driver"])
def test_a_daemon_keeps_the_files_that_it_opens(backends):
    in_new_process(f"""{SERVER}
server = start({BACKENDS[backends]!r})
expected = serve(1)
assert expected != serve(2) and facts()[1] == []

def become_a_daemon():
    os.closerange(3, 1024)
    os.chdir("/")
    files = [os.open(os.devnull, os.O_RDONLY) for _ in range(8)]
    assert serve(1) == expected
    assert all(os.path.samestat(os.fstat(file), os.stat(os.devnull)) for file in files)

in_child(become_a_daemon)
""")


@pytest.mark.parametrize("backend", ["vulkan", "opencl"])
def test_a_child_that_has_had_threads_survives_the_drivers_exit_handlers(backend):
    in_new_process(f"""{SERVER}
import threading

server = start("{backend}:required=true,cpu")
answer(1)

def use_threads():
    barrier = threading.Barrier(12)
    threads = [threading.Thread(target=barrier.wait) for _ in range(12)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)

for _ in range(4):
    in_child(use_threads)
    in_child(lambda: in_child(use_threads))
""")


def test_auto_times_an_inherited_plugin_in_a_worker():
    in_new_process(f"""{SERVER}
server = start("auto:cache=off:among={DRIVEN}")
expected = serve(1)

def check():
    global server
    server = start("auto:cache=off:among={DRIVEN}")
    assert serve(1) == expected

in_child(check)
""")


def test_the_list_takes_over_from_an_applications_delegate():
    said = in_new_process(f"""{SERVER}
delegate = deputy.load_delegate("{VENDOR}", {{"offset": 10}})
server = deputy.Interpreter(model_content={one_node(59)!r}, experimental_delegates=[delegate])
server.allocate_tensors()

def show():
    server.set_tensor(0, np.float32([[1, 2]]))
    server.invoke()
    print(server.get_tensor(1), facts()[1])

in_child(show)
show()
""")
    assert said == "[[-1. -2.]] ['unavailable']\n[[9. 8.]] []\n"


def test_a_plugin_that_runs_as_a_delegate_does_not_hang():
    said = in_new_process(f"""{SERVER}
library = "{ROOT}/build/lib/deputy/libdeputy_vulkan.so"
delegate = deputy.load_delegate(library)

def load_again():
    try:
        deputy.load_delegate(library)
    except ValueError as error:
        print(error)

in_child(load_again)
""")
    assert "its driver was started before this process was forked" in said
