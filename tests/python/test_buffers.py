"""What `deputy.compiled_model` adds to LiteRT's, and its safety. tests/peer has the tests that both pass."""

import ctypes
import gc
import mmap
import threading
import warnings
import weakref

import numpy as np
import pytest
from command import DIGITS
from models import CUSTOM, VENDOR, in_new_process, loop, one_node
from signature_models import DECODER, cast, counting, negation, placed, signatures
from tiny_models import Tensor, identity

import deputy
from deputy import compiled_model as lite
from deputy.compiled_model import CompiledModel, TensorBuffer

pytestmark = pytest.mark.filterwarnings("error")

CPU, GPU, NPU = lite.HardwareAccelerator
shared = TensorBuffer.create_from_host_memory


def model_of(graph, *arguments, **keywords):
    return CompiledModel.from_buffer(signatures(main=graph), *arguments, **keywords)


def run(model, inputs, outputs):
    model.run_by_index(0, [shared(array) for array in inputs], [shared(array) for array in outputs])


def backends_of(model):
    return {node.backend for node in model.plan().nodes}


def test_a_misaligned_array_stays_shared_at_the_cost_of_a_copy():
    model, x, y = model_of(negation(2)), placed([1, 2], offset=4), placed([0, 0], offset=1)
    inputs, outputs = [shared(x)], [shared(y)]
    x[0] = 5
    model.run_by_index(0, inputs, outputs)
    assert y.tolist() == [-5, -2]
    assert model.plan().copies == [deputy.Copy(tensor, 8, "it is not aligned to 64 bytes") for tensor in (0, 1)]
    assert "tensor 1 is copied (8 bytes): it is not aligned" in str(model.plan())
    run(model, [placed([1, 2])], [placed([0, 0])])
    assert model.plan().copies == []


def test_a_buffer_that_is_input_and_output_is_not_copied():
    model = CompiledModel.from_file(identity(Tensor([4])))
    first, second = model.create_input_buffers(0), model.create_output_buffers(0)
    model.run_by_index(0, first, second)
    assert [copy.bytes for copy in model.plan().copies] == [16]
    model.run_by_index(0, first, first)
    assert model.plan().copies == []


def test_signatures_share_a_cache_in_an_arrays_memory():
    model, cache = CompiledModel.from_buffer(DECODER, backends="reference"), placed(np.zeros((8, 2)))
    buffer = shared(cache)
    for key, start, count in ("prefill", 0, 3), ("decode", 3, 1):
        inputs = {"rows": shared(placed(np.full((count, 2), count))), "at": shared(placed([start, 0], "int32"))}
        outputs = {"negated": model.create_output_buffer_by_name(key, "negated")}
        model.run_by_name(key, {**inputs, "cache": buffer}, {**outputs, "cache": buffer})
        assert model.plan(key).copies == []
    assert cache[:, 0].tolist() == [3, 3, 3, 1, 0, 0, 0, 0]


def test_an_output_that_overlaps_an_input_costs_a_copy():
    model, memory = model_of(negation(32)), placed(np.arange(48))
    run(model, [memory[:32]], [memory[16:]])
    assert memory.tolist() == [*range(16), *range(0, -32, -1)]
    (copy,) = model.plan().copies
    assert (copy.tensor, copy.bytes) == (1, 128) and "overlaps an input" in copy.reason


def test_a_buffer_that_does_not_suit_is_refused_by_its_tensors_name():
    model, good = model_of(negation(1, 2)), placed([1, 2])
    for x, y, message in [
        (placed([1]), good, r"'before'\) has shape \[1, 2\], but its buffer has \[1\]"),
        (good, placed([1]), r"'after'\) needs 8 bytes, but its buffer has 4"),
        (placed([1, 2], "int32"), good, r"'before'\) is float32, but its buffer is int32"),
        (good, placed([1, 2], "float64"), r"'after'\) is float32, but its buffer is float64"),
        (good, np.frombuffer(bytes(8), np.float32), r"'after'\) is written, but its buffer is a read-only array"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            run(model, [x], [y])
    assert good.tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="input 'x' of signature 'main' has no buffer"):
        model.run_by_name("main", {}, {"y": shared(good)})
    with pytest.raises(TypeError, match="input 'x' takes a TensorBuffer, not ndarray"):
        model.run_by_index(0, [good], [shared(good)])


def test_outputs_may_not_overlap():
    model = CompiledModel.from_buffer(DECODER)
    inputs, (_, cache) = model.create_input_buffers(0), model.create_output_buffers(0)
    with pytest.raises(RuntimeError, match=r"'updated'.*'negated'.* overlap"):
        model.run_by_index(0, inputs, [cache, cache])


def test_read_only_memory_is_an_input_and_is_never_written():
    model, cache = CompiledModel.from_buffer(DECODER), placed(np.ones((8, 2)))
    frozen = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ), np.float32, 16)
    run(model, [placed(np.full((3, 2), 5)), frozen, placed([1, 0], "int32")], [placed(np.zeros(6)), cache])
    assert cache[:, 0].tolist() == [0, 5, 5, 5, 0, 0, 0, 0]
    with pytest.raises(ValueError, match="read-only"):
        shared(frozen).write(cache)


def test_an_array_that_ends_at_an_unreadable_page_is_copied():
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    fence = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    model, x, y = model_of(negation(16)), pages[mmap.PAGESIZE - 64 : mmap.PAGESIZE].view("f4"), placed(np.zeros(16))
    x[:] = 3
    run(model, [x], [y])
    assert y.tolist() == [-3] * 16 and [copy.tensor for copy in model.plan().copies] == [0]


def test_nothing_is_cast_or_reinterpreted_by_accident():
    (floats,), (wide,) = (model_of(cast(name, "int32")).create_input_buffers(0) for name in ("float32", "int64"))
    for buffer, dtype in (floats, "int32"), (floats, "uint8"), (floats, "float16"), (wide, "int32"):
        with pytest.raises(ValueError, match=f"tensor 0 .* holds .*, not {dtype}"):
            buffer.write(np.ones(3, dtype))
        with pytest.raises(ValueError, match=f"not {dtype}"):
            buffer.read(3, dtype)
    wide.write(np.int64([1, 2**40]))
    assert wide.read(3, np.int64).tolist() == [1, 2**40, 0]
    with pytest.raises(ValueError, match="cannot hold the type object"):
        shared(np.array([None]))


def test_strings_are_refused():
    model = CompiledModel.from_file(identity(Tensor([1], "string", b"words")))
    with pytest.raises(RuntimeError, match=r"'words'\) is of type string"):
        model.create_input_buffers(0)
    with pytest.raises(RuntimeError, match=r"'words'\) is string"):
        run(model, [placed([1], "uint8")], [placed([1], "uint8")])


def test_tensors_with_one_name_need_their_indices():
    model = CompiledModel.from_file(identity(Tensor([1]), Tensor([1])))
    outputs = [placed([0]), placed([0])]
    run(model, [placed([1]), placed([2])], outputs)
    assert np.ravel(outputs).tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="several inputs have the name 'x'"):
        model.run_by_name("", {"x": shared(outputs[0])}, {"x": shared(outputs[1])})


def test_an_array_gives_its_shape_to_an_open_input():
    model = model_of(negation(-1, 2))
    for rows in (3, 0, 1):
        x, y = placed(np.ones((rows, 2))), placed(np.zeros(8))
        run(model, [x], [y])
        assert y.sum() == -2 * rows and model.get_output_tensor_details("main")["y"]["shape"] == [rows, 2]


def test_an_output_whose_shape_depends_on_the_data():
    model, numbers = model_of(counting()), placed([-1] * 6, "int32")

    def count(limit):
        run(model, [placed(value, "int32") for value in (2, limit, 1)], [numbers])
        return model.get_output_tensor_details("main")["numbers"]["shape"], numbers.tolist()

    assert count(6) == ([4], [2, 3, 4, 5, -1, -1])
    assert [copy.reason for copy in model.plan().copies] == ["its size depends on the data"]
    with pytest.raises(RuntimeError, match=r"'numbers'\) needs 28 bytes, but its buffer has 24"):
        count(9)
    assert count(2) == ([0], [2, 3, 4, 5, -1, -1])


def test_a_signature_is_compiled_only_when_it_is_used():
    tensors, nodes, *ports = negation(2)
    invalid = [tensors[0], Tensor([2], "bool")], nodes, *ports
    model = CompiledModel.from_buffer(signatures(invalid=invalid, valid=negation(2)))
    assert model.get_input_tensor_details("invalid") and model.get_output_tensor_details("invalid")
    model.run_by_index(1, model.create_input_buffers(0), model.create_output_buffers(1))
    assert model.is_fully_accelerated()
    with pytest.raises(RuntimeError, match="NEG"):
        model.create_output_buffers(0)


def test_an_array_lives_while_it_is_bound_and_no_longer():
    model, owners = model_of(negation(1 << 16)), [np.ones(1 << 16, np.float32) for _ in range(2)]
    x, y = map(weakref.ref, owners)
    inputs, outputs = [shared(owners[0])], [shared(owners[1])]
    del owners
    model.run_by_index(0, inputs, outputs)
    inputs[0].destroy()
    gc.collect()
    assert x() is not None and (y() == -1).all()
    model.run_by_index(0, outputs, model.create_output_buffers(0))
    assert x() is None
    del outputs
    assert y() is not None
    model.close()
    assert y() is None
    with pytest.raises(RuntimeError, match="has been closed"):
        model.create_input_buffers(0)


# ---- Accelerators and options ----


def test_the_list_comes_from_the_argument_or_else_the_variable(monkeypatch):
    assert backends_of(model_of(negation(2))) == {"cpu"}
    monkeypatch.setenv("DEPUTY_BACKENDS", "reference")
    assert backends_of(model_of(negation(2))) == {"reference"}
    assert backends_of(model_of(negation(2), backends=["cpu"])) == {"cpu"}
    with pytest.warns(deputy.OptionWarning, match=r"GPU have no effect, as \$DEPUTY_BACKENDS"):
        assert backends_of(model_of(negation(2), GPU)) == {"reference"}
    with pytest.raises(RuntimeError, match="nonesuch"):
        model_of(negation(2), backends="nonesuch")


def test_an_absent_npu_is_an_event_or_an_error():
    with pytest.warns(deputy.FallbackWarning, match="NPU has no backend") as caught:
        model = model_of(negation(2), NPU | CPU)
    assert [each.filename for each in caught] == [__file__]
    assert [(event.backend, event.kind) for event in model.events] == [("npu", "unavailable")]
    assert backends_of(model) == {"cpu"}
    with pytest.raises(RuntimeError, match="NPU has no backend"):
        model_of(negation(2), NPU)


def test_a_gpu_alone_must_take_every_node():
    model, y = model_of(negation(2), options=lite.Options(GPU, gpu_options=lite.GpuOptions(True))), placed([0, 0])
    run(model, [placed([1, 2])], [y])
    assert y.tolist() == [-1, -2] and backends_of(model) == {"vulkan"}
    with pytest.raises(RuntimeError, match="required backend 'vulkan'"):
        model_of(counting(), GPU).plan()
    with pytest.warns(deputy.FallbackWarning, match="claimed nothing") as caught:
        assert backends_of(model_of(cast("int64", "int16"), GPU | CPU)) <= {"cpu", "reference"}
    assert caught[0].message.args[0].backend == "vulkan"


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [
        (["VK_ICD_FILENAMES"], "opencl []\nopencl []\n"),
        (["VK_ICD_FILENAMES", "OCL_ICD_VENDORS"], "cpu ['vulkan', 'opencl']\nTrue\n"),
    ],
    ids=["vulkan", "both"],
)
def test_an_absent_gpu_is_an_event_or_an_error(hidden, expected, monkeypatch, tmp_path):
    for variable in hidden:
        monkeypatch.setenv(variable, str(tmp_path))
    printed = in_new_process(f"""
        import warnings
        from deputy.compiled_model import CompiledModel, HardwareAccelerator as On
        for accelerators in On.GPU | On.CPU, On.GPU:
            try:
                with warnings.catch_warnings(record=True) as caught:
                    model = CompiledModel.from_buffer({signatures(main=negation(2))!r}, accelerators)
                    print(model.plan().nodes[0].backend, [each.message.args[0].backend for each in caught])
            except RuntimeError as error:
                print("'vulkan' has no device" in str(error) and "'opencl' has no device" in str(error))
    """)
    assert printed == expected


def test_each_option_without_effect_is_named():
    options = lite.Options(cpu_options=lite.CpuOptions(2, xnnpack_flags=0))
    options.gpu_options.benchmark_mode = True
    options.qualcomm_options.log_level = lite.QualcommOptions.LOG_LEVEL.OFF
    options.intel_openvino_options.configs_map["key"] = "value"
    with pytest.warns(deputy.OptionWarning) as caught:
        model_of(negation(2), options=options, environment=lite.Environment.create(dispatch_library_path="vendor"))
    assert [str(each.message).partition("=")[0] for each in caught] == [
        "EnvironmentOptions.dispatch_library_path",
        "CpuOptions.xnnpack_flags",
        "GpuOptions.benchmark_mode",
        "QualcommOptions.log_level",
        "IntelOpenVinoOptions.configs_map",
    ]


def test_a_backend_that_fails_in_a_run_warns_once():
    model, y = model_of(negation(2), backends=[(VENDOR, {"offset": -1})]), placed([0, 0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for value in (1, 2):
            run(model, [placed([value, 5])], [y])
            assert y.tolist() == [-value, -5]
    assert [each.message.args[0] for each in caught] == model.events
    assert [event.kind for event in model.events] == ["run_failed"]


def test_an_unknown_operator_is_named():
    with pytest.raises(RuntimeError, match="Nonesuch"):
        CompiledModel.from_buffer(one_node(CUSTOM, b"Nonesuch")).create_output_buffers(0)


# ---- Threads, signals and processes ----


def test_during_a_run_another_thread_can_cancel_close_and_destroy():
    model, other = CompiledModel.from_file(loop()), CompiledModel.from_file(loop())
    (x,), (y,) = model.create_input_buffers(0), model.create_output_buffers(0)
    x.write(np.array([True]))
    errors, cancel = [], model._interpreter.cancel

    def work():
        try:
            model.run_by_index(0, [x], [y])
        except RuntimeError as error:
            errors.append(str(error))

    def start():
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        with pytest.raises(RuntimeError, match="on another thread"):
            while worker.is_alive():
                y.read(1, bool)
        return worker

    def stop(worker, cancel):
        while worker.is_alive():
            cancel()
            worker.join(0.01)
        assert "cancelled" in errors.pop()

    worker, spare = start(), shared(np.array([False]))
    for call in (
        lambda: x.write(np.array([False])),
        lambda: model.run_by_index(0, [spare], [spare]),
        lambda: model.resize_input_tensor(0, [1]),
        lambda: other.run_by_index(0, [spare], [x]),
        lambda: other.run_by_index(0, [y], [spare]),
        model.plan,
    ):
        with pytest.raises(RuntimeError, match="on another thread"):
            call()
    assert x.read(1, bool)
    stop(worker, model.cancel)
    y.write(np.array([True]))

    worker = start()
    for end in (x.destroy, y.destroy, model.close, gc.collect):
        end()
    stop(worker, cancel)


def test_threads_that_share_a_model_never_get_each_others_answers():
    printed = in_new_process(f"""
        import sys, threading, numpy as np
        from deputy import CompiledModel, TensorBuffer
        sys.setswitchinterval(1e-6)
        model = CompiledModel.from_buffer({signatures(main=negation(-1))!r})
        answers = []

        def work(size):
            while len(answers) < 2000:
                x, y = np.full(size, size, "f4"), np.zeros(size, "f4")
                try:
                    model.run_by_index(0, *([TensorBuffer.create_from_host_memory(each)] for each in (x, y)))
                    answers.append((y == -x).all())
                except RuntimeError as error:
                    assert "on another thread" in str(error), error

        threads = [threading.Thread(target=work, args=[size]) for size in (1, 2, 3)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        print(all(answers))
    """)
    assert printed == "True\n"


def test_ctrl_c_ends_an_endless_run():
    loop()
    printed = in_new_process("""
        import os, signal, threading, time, numpy as np, deputy
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
        model = deputy.CompiledModel.from_file("loop.tflite")
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)

        def interrupt():
            try:
                while outputs[0].read(1, bool).size:
                    time.sleep(0.01)
            except RuntimeError:
                time.sleep(0.2)
                os.kill(os.getpid(), signal.SIGINT)

        inputs[0].write(np.array([True]))
        threading.Thread(target=interrupt).start()
        try:
            model.run_by_index(0, inputs, outputs)
        except KeyboardInterrupt:
            print("interrupted")
        inputs[0].write(np.array([False]))
        outputs[0].write(np.array([True]))
        model.run_by_index(0, inputs, outputs)
        print(outputs[0].read(1, bool))
    """)
    assert printed == "interrupted\n[False]\n"


@pytest.mark.parametrize("backends", ["cpu", "cpu:isolate=true", "vulkan:required=true,cpu"])
def test_a_forked_child_has_buffers_of_its_own(backends):
    in_new_process(f"""
        import os, sys, numpy as np
        from deputy.compiled_model import *
        model = CompiledModel.from_file("{DIGITS}", options=Options(cpu_options=CpuOptions(2)), backends="{backends}")
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)

        def answer(seed):
            inputs[0].write(np.random.default_rng(seed).random(256, np.float32))
            model.run_by_index(0, inputs, outputs)
            return outputs[0].read(10, np.float32).tolist()

        first, second = answer(1), answer(2)
        if (child := os.fork()) == 0:
            sys.exit(answer(1) != first)
        assert os.waitpid(child, 0)[1] == 0
        assert outputs[0].read(10, np.float32).tolist() == second != first
    """)


def test_python_may_exit_while_daemon_threads_run():
    printed = in_new_process(f"""
        import threading, time, numpy as np, deputy
        def work():
            model = deputy.CompiledModel.from_file("{DIGITS}")
            while True:
                picture = deputy.TensorBuffer.create_from_host_memory(np.zeros(256, "f4"))
                model.run_by_index(0, [picture], model.create_output_buffers(0))
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        print("done")
    """)
    assert printed == "done\n"


def test_random_calls_only_raise():
    file = signatures(open=negation(-1, 2), counting=counting(), cast=cast("float32", "int32"))
    printed = in_new_process(f"""
        import random, warnings, numpy as np
        from deputy import CompiledModel, FallbackWarning, TensorBuffer
        warnings.simplefilter("ignore", FallbackWarning)
        random.seed(1)
        pick, succeeded = random.choice, set()
        shapes = [[], [2], [3], [1, 2], [3, 2], [8, 2], [0, 2], [-1, 2], [2**30] * 3, [1] * 20]

        def part_of_the_memory():
            start, shape = pick([0, 0, 1, 16, 32]), pick(shapes[:7])
            return memory.view(pick(["f4", "f4", "i4"]))[start : start + int(np.prod(shape))].reshape(shape)

        def run(index):
            made = model.create_input_buffers(index), model.create_output_buffers(index)
            model.run_by_index(index, *([pick([each, each, pick(held)]) for each in side] for side in made))

        calls = dict(
            share=lambda index: held.append(TensorBuffer.create_from_host_memory(part_of_the_memory())),
            create=lambda index: held.extend(model.create_input_buffers(index) + model.create_output_buffers(index)),
            resize=lambda index: model.resize_input_tensor(pick([0, 0, 1, -1]), pick(shapes), index, pick([0, 1])),
            write=lambda index: pick(held).write(np.ones(pick(shapes[:7]), pick(["i4", "u1"]))),
            read=lambda index: pick(held).read(pick([0, 1, 6, 99]), pick(["f4", "i4"])),
            destroy=lambda index: pick(held).destroy(),
            plan=lambda index: str(model.plan(model.get_signature_by_index(index)["key"])),
            run=run,
        )
        for life in range(300):
            model = CompiledModel.from_buffer(pick([{file!r}, {DECODER!r}]), backends=pick(["cpu", "reference"]))
            memory, held = np.zeros(64, "f4"), model.create_input_buffers(0)
            for name, call in random.choices(list(calls.items()), [3, 1, 1, 2, 1, 1, 1, 8], k=60):
                try:
                    call(pick([0, 0, 1, 1, 2, -1]))
                    succeeded.add(name)
                except (ValueError, RuntimeError):
                    pass
        print(calls.keys() - succeeded)
    """)
    assert printed == "set()\n"
