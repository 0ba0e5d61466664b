"""The wheel, the .deb and the installed tree, used from outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from command import DIGITS, ROOT
from shell import samples, sh

CLASSIFY = f"deputy run '{DIGITS}' --input '{ROOT}/demo/sample.png' --labels '{ROOT}/demo/labels.txt' --top 1"
PYTHON = f"""
import deputy, numpy, sys
assert deputy.__file__.startswith(sys.prefix)
interpreter = deputy.Interpreter("{DIGITS}", backends="vulkan:required=true:cache=off")
interpreter.allocate_tensors()
interpreter.set_tensor(0, numpy.zeros((1, 16, 16, 1), "float32"))
interpreter.invoke()
assert abs(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).sum() - 1) < 1e-5
assert deputy.conform("cpu", filter="TANH/float32")
"""


def use_the_environment():
    printed = sh(f'. env/bin/activate; python -c "$CODE"; {CLASSIFY}; deputy backends', CODE=PYTHON)
    assert "three" in printed
    assert f"{Path.cwd()}/env/" in sh("env/bin/deputy backends opencl --json")
    assert subprocess.run(["env/bin/deputy", "plan"], capture_output=True).returncode == 2


def test_a_wheel(packages):
    sh(f"'{sys.executable}' -m venv env && env/bin/pip install '{packages['.whl']}'")
    use_the_environment()
    (package,) = Path("env").glob("lib/*/site-packages/deputy")
    assert all((package / name).exists() for name in ("py.typed", "lib/_native.pyi", "include/deputy_resolver.h"))
    assert not list(package.parent.glob("lib*")) and not list(package.rglob("*.a"))


def test_from_git():
    # The working tree, committed or not.
    sh(f"""
        git init -q source
        git --git-dir=source/.git --work-tree='{ROOT}' add --all
        git -C source -c user.name=test -c user.email=test@example.org commit -qm test""")
    as_built = {"CXX": os.environ.get("CXX", "c++"), "CMAKE_ARGS": "-DDEPUTY_WARNINGS_AS_ERRORS=ON"}  # for ccache
    sh(samples("docs/install.md", "sh")[0], DEPUTY=Path("source").resolve(), **as_built)
    use_the_environment()


def test_the_deb(packages):
    sh(f"dpkg-deb --extract '{packages['.deb']}' root")
    assert "three" in sh(f"root/usr/bin/{CLASSIFY}")
    assert "/root/usr/lib/deputy/" in sh("root/usr/bin/deputy backends vulkan --json")
    assert "libstdc++6" in sh(f"dpkg-deb --field '{packages['.deb']}' Depends")


def test_the_tree_names_neither_its_source_nor_its_first_place(prefix):
    for path in filter(Path.is_file, prefix.rglob("*")):
        assert not re.search(re.escape(f"{ROOT}/").encode() + b"|" + bytes(prefix.parent), path.read_bytes()), path


def test_only_public_headers_are_installed_and_they_are_complete(prefix):
    headers = sorted(str(path.relative_to(prefix / "include")) for path in prefix.glob("include/deputy/**/*.h"))
    assert {"deputy/registry/deputy.h", "deputy/sdk/backend.h", "deputy/abi/plugin.h"} <= set(headers)
    assert "deputy/sdk/lowering/movement.h" in headers
    assert not [name for name in headers if re.match(r"deputy/(cpu|reference|gpu|tflite|runtime/(exec|sess))", name)]
    Path("all.cc").write_text("".join(f'#include "{name}"\n' for name in headers))
    sh(
        'eval c++ -std=c++20 -fsyntax-only all.cc "$(pkg-config --cflags deputy)"',
        PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
    )


def test_pkg_config(prefix):
    Path("demo").symlink_to(ROOT / "demo")
    Path("app.c").write_text(samples("docs/c-api.md", "c")[0])
    Path("app.cc").write_text(
        '#include "deputy/registry/deputy.h"\n'
        'int main() { return !deputy::create_interpreter(*deputy::load_model("demo/digits.tflite")).ok(); }'
    )
    printed = sh(
        """
        cc app.c $(pkg-config --cflags --libs deputy-c) -o from_c
        LD_LIBRARY_PATH=$(pkg-config --variable=libdir deputy-c) ./from_c
        c++ -std=c++20 app.cc $(pkg-config --cflags --libs deputy) -o from_cc && ./from_cc""",
        PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
    )
    assert 0 < float(printed) < 1


def test_a_component_that_is_not_there_is_named(prefix):
    Path("CMakeLists.txt").write_text("project(App C)\nfind_package(Deputy REQUIRED COMPONENTS c gpu)")
    with pytest.raises(AssertionError, match="'gpu' is not available"):
        sh("cmake -B build .", CMAKE_PREFIX_PATH=prefix)


def test_a_checkout_serves_as_a_subdirectory():
    text = samples("docs/plugins.md", "cmake")[0]
    Path("CMakeLists.txt").write_text(
        re.sub(r"find_package.*", f"add_subdirectory({ROOT} deputy EXCLUDE_FROM_ALL)", text)
    )
    Path("mine.cc").touch()
    steps = sh("cmake -B build -G Ninja . && ninja -C build -t commands")  # to run them would take minutes
    assert "libdeputy_mine.so" in steps and "deputy_cpu" not in steps


def test_without_the_gpu_sdks_the_plugins_say_what_is_missing():
    off = "-DCMAKE_DISABLE_FIND_PACKAGE_Vulkan=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON"
    folder = ROOT / "build-no-gpu"  # as deep as build, so that ccache finds what that has compiled
    sh(f"""
        cmake -S '{ROOT}' -B '{folder}' -G Ninja -DDEPUTY_TESTS=OFF -DDEPUTY_WARNINGS_AS_ERRORS=ON {off}
        ninja -C '{folder}' deputy deputy_plugin_vulkan deputy_plugin_opencl""")
    printed = sh(
        f"'{folder}/bin/deputy' backends; '{folder}/bin/'{CLASSIFY} --backends vulkan,opencl,cpu; rm -r '{folder}'"
    )
    assert "built without the Vulkan headers" in printed and "built without the OpenCL headers" in printed
    assert "three" in printed
