"""Holds the C library, its headers and the plugins to TFLite's ABI."""

import json
import re
import subprocess

import pytest
from command import ROOT, shared

LIBRARY = ROOT / "build/lib/libtensorflowlite_c.so"
INCLUDE = ROOT / "build/include/c"
HEADERS = sorted(path.relative_to(INCLUDE) for path in INCLUDE.rglob("*.h"))
EVERY_HEADER = "".join(f'#include "{header}"\n' for header in HEADERS)


def tool(*command, source=None):
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def compile_c(source, standard="c99"):
    tool(
        "cc",
        f"-std={standard}",
        "-pedantic",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        f"-I{INCLUDE}",
        "-xc",
        "-",
        source=source,
    )


def symbols(path, kind):
    return {line.split()[-1] for line in tool("nm", "--dynamic", f"--{kind}-only", path).splitlines()}


def functions(path, kind):
    return {symbol.partition("@")[0] for symbol in symbols(path, kind) if symbol.startswith("TfLite")}


@pytest.mark.parametrize(
    "header", [h for h in HEADERS if h.parts[0] == "tensorflow" and "core" not in h.parts], ids=str
)
def test_a_header_stands_alone_in_c99(header):
    compile_c(f'#include "{header}"\nint something;\n')


def test_every_struct_and_enumeration_is_as_in_tflite():
    abi = json.loads(shared("tflite/abi_layout.json").read_text())
    grown = abi["structs"]["TfLiteFullyConnectedParams"]  # since LiteRT 2.3; and 2.4 has a second blockwise form
    grown.update(size=32, align=8)
    grown["fields"].update(quant_spec=16, quant_spec_size=24)
    grown["field_sizes"].update(quant_spec=8, quant_spec_size=4)
    facts = [
        "kTfLiteBlockwiseQuantizationV2 == 4",
        "sizeof(TfLiteBlockwiseQuantizationV2) == 24",
        "offsetof(TfLiteBlockwiseQuantizationV2, block_shape) == 16",
    ]
    for name, struct in abi["structs"].items():
        facts += [f"sizeof({name}) == {struct['size']}", f"_Alignof({name}) == {struct['align']}"]
        facts += [f"offsetof({name}, {field}) == {offset}" for field, offset in struct["fields"].items()]
        facts += [f"sizeof((({name}*)0)->{field}) == {size}" for field, size in struct["field_sizes"].items() if size]
    for group, values in abi["enums"].items():
        if group != "TfLiteIoType":  # it belongs to the asynchronous API
            facts += [f"{name} == {value}{'u' * (value >= 2**63)}" for name, value in values.items()]
    assert len(facts) > 1000
    compile_c(EVERY_HEADER + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts), "c11")


def test_the_library_exports_tflites_functions():
    listed = json.loads(shared("tflite/abi_symbols.json").read_text())
    wanted = {name for header, names in listed.items() if header != "xnnpack_delegate.h" for name in names}
    assert len(wanted) == 196
    assert wanted <= functions(LIBRARY, "defined")


def test_it_has_the_stock_name_and_version_and_exports_only_what_it_declares():
    assert "Library soname: [libtensorflowlite_c.so]" in tool("readelf", "--dynamic", LIBRARY)
    text = "".join((INCLUDE / header).read_text() for header in HEADERS)
    declared = set(re.findall(r"^TFL_CAPI_EXPORT[^(]*\b(TfLite\w+)\(", text, re.MULTILINE))
    assert symbols(LIBRARY, "defined") == {"VERS_1.0"} | {f"{name}@@VERS_1.0" for name in declared}


def test_every_function_is_called_by_a_test():
    assert functions(LIBRARY, "defined") - functions(ROOT / "build/tests/c_api_test", "undefined") == set()


@pytest.mark.parametrize("name", ["cpu", "example", "opencl", "vulkan"])
def test_a_plugin_is_a_delegate_that_imports_nothing_from_tflite(name):
    plugin = ROOT / f"build/lib/deputy/libdeputy_{name}.so"
    assert symbols(plugin, "defined") == {
        "deputy_delegate_add_buffer",
        "deputy_delegate_create",
        "deputy_delegate_remove_buffer",
        "deputy_plugin_backend",
        "tflite_plugin_create_delegate",
        "tflite_plugin_destroy_delegate",
    }
    assert functions(plugin, "undefined") == set()
