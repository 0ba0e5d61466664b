"""No command loses a file: it writes all of its results or none, and never over what it reads."""

import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, deputy, refusal, report
from tiny_models import Tensor, identity

FAULTY = f"{ROOT}/build/tests/tools/conformance/plugins/libdeputy_faulty.so:fault=ignored_alpha"
ONE_CASE = "--filter TANH/float32/rank/0"
QUANTIZE = "quantize m.tflite -m dynamic -o old"

# Each ends with an option that names an output.
WRITERS = [
    "plan m.tflite --html",
    "run m.tflite --output",
    "bench m.tflite --runs 1 --trace",
    "diff m.tflite --html",
    f"conform cpu {ONE_CASE} --junit",
    f"conform cpu {ONE_CASE} --html",
    f"conform cpu {ONE_CASE} --save-failures",
    "calibrate m.tflite -d x.npy -o",
    "quantize m.tflite -m fp16 -o",
    "quantize m.tflite -m fp16 -o /dev/null --save-spec",
    "quantize m.tflite -m int8 -d x.npy -o /dev/null --html",
]


@pytest.fixture(autouse=True)
def files(scratch_folder):
    shutil.copy(DIGITS, "m.tflite")
    np.save("x.npy", np.linspace(-1, 1, 256, dtype="float32").reshape(1, 16, 16, 1))
    Path("photos/deep").mkdir(parents=True)
    shutil.copy(ROOT / "demo/sample.png", "photos/deep/a.png")
    for name in ("old", "read"):
        Path(name).write_text("precious")


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def is_waiting_for_a_lock(pid, folder):
    """Not every kernel has /proc/locks, so this looks for a process that sleeps with the folder open."""
    with contextlib.suppress(OSError):
        is_open = any(os.path.samestat(file.stat(), os.fstat(folder)) for file in Path(f"/proc/{pid}/fd").iterdir())
        return is_open and Path(f"/proc/{pid}/stat").read_text().split()[2] == "S"
    return False


def refused_without_a_trace(*words):
    before = snapshot()
    message = refusal(*words)
    assert snapshot() == before
    return message


@pytest.mark.parametrize(
    ("words", "victim"),
    [
        ("run m.tflite --input read --output", "read"),
        ("run m.tflite --input picture=read --output", "read"),
        ("run m.tflite --labels read --output", "read"),
        ("run m.tflite --backends cpu:settings=./read --output", "read"),
        ("plan m.tflite --backends ./read,cpu --html", "read"),
        ("plan m.tflite --backends cpu:settings=read --html", "read"),
        ("plan m.tflite --load ./read --html", "read"),
        ("bench m.tflite --input read --trace", "read"),
        ("diff m.tflite --input read --html", "read"),
        ("diff m.tflite --input read --reproducer", "read"),
        ("conform cpu --known-failures read --junit", "read"),
        ("conform --merge read --html", "read"),
        ("conform --merge read --save-failures", "read"),
        ("calibrate m.tflite --statistics read -o", "read"),
        ("calibrate m.tflite --data 0=photos -o", "photos/deep/a.png"),
        ("quantize m.tflite --spec read -o", "read"),
        ("quantize m.tflite --data photos -o new --html", "photos/deep/a.png"),
    ],
)
def test_an_output_cannot_be_an_input_under_any_name(words, victim):
    Path("soft").symlink_to(victim)
    Path("hard").hardlink_to(victim)
    for name in (victim, f"photos/../{victim}", Path(victim).absolute(), "soft", "hard"):
        assert "also names it" in refused_without_a_trace(*words.split(), name)
    assert "cannot write" in refused_without_a_trace(*words.split(), f"absent/../{victim}")


@pytest.mark.parametrize("name", ["case.inputs.npz", "case.expected.npz", "case.2.tflite", "case.12.inputs.npz"])
def test_the_files_beside_a_reproducer_cannot_be_inputs(name):
    Path(name).write_text("precious")
    assert "also names it" in refused_without_a_trace("diff", "m.tflite", "-i", name, "--reproducer", "case.tflite")


def test_a_plugin_that_is_found_by_name_is_not_replaced(monkeypatch):
    shutil.copy(FAULTY.partition(":")[0], "libdeputy_faulty.so")
    monkeypatch.setenv("DEPUTY_PLUGIN_PATH", ".")
    assert "a library" in refused_without_a_trace("plan", "m.tflite", "-b", "faulty", "--html", "libdeputy_faulty.so")


@pytest.mark.parametrize("command", ["sh read", 'sh -c "exec sh read"', "env SCRIPT=./read true"])
def test_a_file_in_the_command_of_via_is_not_replaced(command):
    assert "also names it" in refused_without_a_trace(
        "plan", "m.tflite", "-b", f"cpu:via='{command}'", "--html", "read"
    )


@pytest.mark.parametrize(
    "text", ["my notes\nsecond line\n", "cat\nADD\n", "CAT\nDOG\n", '{"mode": "int8"}', "a/b.png\n"]
)
def test_saving_failures_refuses_a_file_that_is_no_list(text):
    Path("old").write_text(text)
    assert "not a list of failures" in refused_without_a_trace("conform", "absent", "--save-failures", "old")


def test_saving_failures_keeps_a_list_in_which_no_case_matches():
    text = "# from the vendor\nNEW_OP/int8/*  # ticket 12\nOTHER_OP\n"
    Path("old").write_text(text)
    deputy("conform", "cpu", *ONE_CASE.split(), "--save-failures", "old")
    assert Path("old").read_text() == "format 1\n" + text


def test_a_run_of_all_cases_sets_aside_an_entry_that_matches_none():
    cases = [{"name": name, "result": "passed"} for name in report("conform", "--list")["cases"]]
    results = report("conform", "cpu", *ONE_CASE.split())
    Path("all.json").write_text(json.dumps(results | {"cases": [results["cases"][0] | case for case in cases]}))
    Path("old").write_text("NEW_OP/*  # ticket 12\nADD\n")
    deputy("conform", "--merge", "all.json", "--save-failures", "old")
    assert Path("old").read_text() == "format 1\n# no case matches: NEW_OP/*  # ticket 12\n"


def test_shards_take_turns_at_one_list():
    Path("photos/link").symlink_to("../list")
    folder = os.open(".", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    words = [DEPUTY, "conform", "cpu", *ONE_CASE.split(), "--save-failures", "photos/link"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as shard:
        try:
            while shard.poll() is None and not is_waiting_for_a_lock(shard.pid, folder):
                time.sleep(0.01)
            assert shard.poll() is None
            Path("list").write_text("format 1\nADD  # of another shard\n")
        finally:
            os.close(folder)
    assert (shard.returncode, Path("list").read_text()) == (0, "format 1\nADD  # of another shard\n")


@pytest.mark.parametrize("second", ["--html ./new", "--html dangling", "--save-failures new", "--reproducers new/in"])
def test_two_outputs_cannot_share_a_name(second):
    Path("dangling").symlink_to("new")
    assert "also names it" in refused_without_a_trace("conform", "cpu", "--junit", "new", *second.split())


@pytest.mark.parametrize("words", [*WRITERS, "fuzz cpu --reproducers", "test -m m.tflite --generate"])
def test_an_output_with_nowhere_to_go_is_refused_before_the_work(words):
    for place in ("old/x", "/proc/x", "x" * 300):
        assert "cannot write" in refused_without_a_trace(*words.split(), place, "--registerer", "never_reached")


@pytest.mark.parametrize("words", WRITERS)
def test_a_file_is_replaced_by_renaming_or_not_at_all(words):
    Path("old").write_text("# precious")  # which is a list of failures too
    Path("old").chmod(0o640)
    Path("link").symlink_to("old")
    before = snapshot()
    full = subprocess.run(
        [DEPUTY, *words.split(), "link"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4)),
    )
    assert (full.returncode, full.stdout, snapshot()) == (2, "", before)
    assert "cannot write link" in full.stderr
    with Path("old").open() as reader:
        deputy(*words.split(), "link")
        assert reader.read() == "# precious"
    assert Path("old").read_bytes() != b"# precious" and Path("old").stat().st_mode & 0o777 == 0o640
    assert Path("link").is_symlink() and snapshot().keys() == before.keys()


@pytest.mark.parametrize(
    "words",
    [
        f"{QUANTIZE} -d x.npy --save-spec new --html /dev/full",
        f"conform {FAULTY} --filter LEAKY_RELU/float32 --reproducers new/in --junit old --html /dev/full",
    ],
)
def test_a_late_failure_leaves_the_other_outputs_alone(words):
    assert "No space left" in refused_without_a_trace(*words.split())


def test_a_report_that_cannot_be_printed_takes_the_files_back():
    before = snapshot()
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([DEPUTY, *QUANTIZE.split(), "--save-spec", "new"], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, snapshot()) == (2, before)


def test_taking_a_file_back_spares_what_another_process_has_put_there():
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))  # full, so the command waits at its report
    with subprocess.Popen([DEPUTY, *QUANTIZE.split()], stdout=writing) as process:
        state = Path(f"/proc/{process.pid}/stat")
        while process.poll() is None and (Path("old").stat().st_size < 100 or state.read_text().split()[2] != "S"):
            time.sleep(0.01)
        Path("new").write_text("of another process")
        Path("new").rename("old")
        process.terminate()
    os.close(reading)
    os.close(writing)
    assert (process.returncode, Path("old").read_text()) == (-signal.SIGTERM, "of another process")


def test_a_reader_that_leaves_early_does_not():
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([DEPUTY, *QUANTIZE.split()], stdout=writing).returncode == -signal.SIGPIPE
    os.close(writing)
    deputy("run", "old")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_writing_leaves_nothing_behind(number):
    os.mkfifo("pipe")  # nobody reads it, so the command waits with the model's draft written
    before = snapshot()
    with subprocess.Popen(
        [DEPUTY, *QUANTIZE.split(), "--save-spec", "pipe"], preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        state = Path(f"/proc/{process.pid}/stat")
        while process.poll() is None and not (any(Path().glob(".deputy-*")) and state.read_text().split()[2] == "S"):
            time.sleep(0.01)
        process.send_signal(number)
    assert (process.returncode, snapshot()) == (-number, before)


def test_standard_output_takes_a_file_and_nothing_else():
    deputy(*QUANTIZE.split())
    words = [DEPUTY, *QUANTIZE.split()[:-1], "/dev/stdout"]
    piped = subprocess.run(words, capture_output=True, check=True)
    assert piped.stdout == Path("old").read_bytes() and b"is dynamic" in piped.stderr
    with Path("read").open("ab") as log:
        subprocess.run(words, stdout=log, stderr=subprocess.DEVNULL, check=True)
        assert subprocess.run([*words[:-1], "read"], stdout=log, stderr=subprocess.DEVNULL).returncode == 2
    assert Path("read").read_bytes() == b"precious" + piped.stdout
    assert "not both" in refusal(*words[1:], "--json")


def test_a_link_to_a_new_file_and_the_longest_name():
    Path("link").symlink_to("x" * 255)
    deputy("plan", "m.tflite", "--html", "link")
    assert Path("link").is_symlink() and "<html" in Path("x" * 255).read_text()


def test_a_read_only_file_stays():
    Path("old").chmod(0o444)
    assert "Permission denied" in refused_without_a_trace(*QUANTIZE.split())


def test_outputs_that_no_archive_can_hold_are_refused_before_the_run():
    model = identity(Tensor([1], "string"))
    assert "cannot write old: 'x': NumPy has no type for string" in refused_without_a_trace("run", model, "-o", "old")
