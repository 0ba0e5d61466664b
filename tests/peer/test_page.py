"""What the pages of --html show in headless Chromium."""

import colorsys
import itertools
import json
import re
import shutil
import subprocess
from collections import Counter
from operator import itemgetter

import numpy as np
import pytest
from one_operator import Tensor, add_graph, add_node, add_tensor, build, empty_model, pack, plain
from playwright.sync_api import expect, sync_playwright
from stock import public_models

from runtimes import ROOT

DEPUTY = ROOT / "build/bin/deputy"
DIGITS = ROOT / "demo/digits.tflite"

# A name's bytes, and the text that stands for them.
HOSTILE = {
    b"</script><script>window.injected = 1</script>": None,
    b"</ScRiPt ><img src=x onerror='window.injected = 1'>": None,
    b"<!--<script>": None,
    b"--> ]]> </style></title>": None,
    b"\"'`${window.injected = 1} &lt; \\u003c \\<": None,
    b"{{script}} {{report}} {{style}} $& \\1": None,
    b"__proto__": None,
    "名前 🙂".encode(): None,
    b"\x1b[31m\r\x01": r"\x1b[31m\x0d\x01",
    "a\u202eb".encode(): r"a\u202eb",
    b"\xff\xfe": "\ufffd\ufffd",
}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test if the page logs anything, throws, or asks for more than its own file."""
    page, problems, requests = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("request", lambda request: request.is_navigation_request() or requests.append(request.url))
    yield page
    page.close()
    assert (problems, requests) == ([], [])


@pytest.fixture
def show(page, tmp_path):
    """Runs a command with --html, opens its page, and returns the JSON that the same run printed."""

    def run(*arguments, status=0):
        path = tmp_path / "report.html"
        result = subprocess.run([DEPUTY, *arguments, "--json", "--html", path], capture_output=True, timeout=300)
        assert result.returncode == status, result.stderr
        page.goto(path.as_uri())
        return json.loads(result.stdout)

    return run


def region(page, name):
    return page.locator(f"section[aria-label='{name}']")


def picked_out(page):
    return [int(index) for index in page.locator(".node:not(.faded) .index").all_text_contents()]


def expect_chosen(page, index, op):
    """The node is described, and on the screen at a size that can be read."""
    expect(page.locator(".details h3")).to_have_text(f"{index} {op}")
    expect(page.locator(".node.selected .index")).to_have_text(str(index))
    expect(page.locator(".node.selected .op")).to_be_in_viewport()


def styles(page, selector, name):
    script = "(elements, name) => elements.map((element) => getComputedStyle(element)[name])"
    return page.eval_on_selector_all(selector, script, name)


def channels_of(colour):
    return np.array(colour.removeprefix("rgb(").removesuffix(")").split(","), float) / 255


def degrees_between(*colours):
    """On the wheel of hues."""
    first, second = (360 * colorsys.rgb_to_hls(*channels_of(colour))[0] for colour in colours)
    return abs((first - second + 180) % 360 - 180)


def luminance(colour):
    channels = channels_of(colour)
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def contrast(*colours):
    """As WCAG defines it."""
    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def check_drawing(page, graph):
    """Every node has a box, below those that feed it and clear of all the others, and every dependency an edge."""
    script = "(boxes) => boxes.map((box) => box.getBoundingClientRect()).map((r) => [r.left, r.top, r.right, r.bottom])"
    boxes = np.array(page.eval_on_selector_all(".node rect", script)).reshape(-1, 4)
    assert len(boxes) == len(graph["nodes"])
    starts_before_end = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
    assert (starts_before_end & starts_before_end.T).sum() == len(boxes)

    writers = {tensor: f"input {position}" for position, tensor in enumerate(graph["inputs"])}
    writers |= {tensor: node["index"] for node in graph["nodes"] for tensor in node["outputs"]}
    edges = {(writers[t], node["index"]) for node in graph["nodes"] for t in node["inputs"] if t in writers}
    assert all(boxes[source, 3] < boxes[reader, 1] for source, reader in edges if isinstance(source, int))
    assert page.locator(".edge").count() == len(edges) + sum(tensor in writers for tensor in graph["outputs"])


def write_model(path, ops, names=()):
    """A chain, in which each ADD also reads the tensor of half its position."""
    model = empty_model()
    graph = add_graph(model)
    for _ in range(len(ops) + 1):
        add_tensor(model, graph, plain("float32"))
    for tensor, name in zip(graph.tensors[1:], names, strict=False):
        tensor.name = name
    for index, op in enumerate(ops):
        add_node(model, graph, op, [index, index // 2] if op == "ADD" else [index], [index + 1])
    graph.inputs, graph.outputs = [0], [len(ops)]
    path.write_bytes(pack(model))
    return path


def test_plan_shows_who_runs_each_node_and_who_declined(page, show):
    plan = show("plan", DIGITS, "--backends", "example,cpu")
    check_drawing(page, plan)
    for node in plan["nodes"]:
        page.locator(".node").nth(node["index"]).click()
        expect_chosen(page, node["index"], node["op"])
        expect(page.locator(".details .title").first).to_have_text(node["backend"])
        assert region(page, "Declined by").locator(".title").all_text_contents() == list(node["declined"])
        assert region(page, "Declined by").locator(".note").all_text_contents() == list(node["declined"].values())
    expect(region(page, "Outputs")).to_contain_text("int32[1]")

    region(page, "Reasons to decline").get_by_text("it runs only FULLY_CONNECTED").click()
    assert picked_out(page) == [node["index"] for node in plan["nodes"] if "example" in node["declined"]]
    page.keyboard.press("Escape")
    assert len(picked_out(page)) == len(plan["nodes"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_backend_has_its_own_readable_colour(page, show, scheme):
    page.emulate_media(color_scheme=scheme)
    plan = show("plan", DIGITS, "--backends", "example,cpu:max_partitions=1")
    backends = [node["backend"] for node in plan["nodes"]]
    fills = styles(page, ".node rect", "fill")
    assert len(set(backends)) == len(set(fills)) == len(set(zip(backends, fills, strict=True))) == 4
    assert min(map(contrast, fills, styles(page, ".node .op", "fill"))) >= 4.5
    (paper,), (text,) = styles(page, "body", "backgroundColor"), styles(page, "body", "color")
    assert contrast(paper, text) >= 7 and (luminance(paper) < luminance(text)) == (scheme == "dark")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_backend_has_a_colour_that_reads_as_a_verdict(page, show, tmp_path, scheme):
    page.emulate_media(color_scheme=scheme)
    show("conform", "cpu", "--filter", "TANH/float32/rank/0")
    verdicts = styles(page, ".filter.passed, .filter.failed", "color")

    show("plan", write_model(tmp_path / "chain.tflite", ["ABS"] * 20))
    names = itertools.cycle(["cpu", "reference", *(f"vendor{i}" for i in range(18))])
    text = re.sub(r'"backend": ?"cpu"', lambda _: f'"backend": "{next(names)}"', (tmp_path / "report.html").read_text())
    (tmp_path / "many.html").write_text(text)
    page.goto((tmp_path / "many.html").as_uri())
    backends = styles(page, ".node rect", "stroke")
    assert len(verdicts) == 2 and len(set(backends)) >= 7
    greens = ["rgb(128, 255, 0)", "rgb(0, 255, 0)"]
    assert min(itertools.starmap(degrees_between, itertools.product(verdicts + greens, backends))) >= 35


@pytest.mark.parametrize("model", public_models("real/mp_face_*short*", "real/ssd*v3*", "real/fx_nested*"))
def test_every_subgraph_of_a_real_model_is_drawn(page, show, model):
    plan = show("plan", model)
    check_drawing(page, plan)
    for graph in plan["subgraphs"]:
        page.get_by_label("Subgraph").select_option(str(graph["index"]))
        check_drawing(page, graph)


def test_a_model_without_nodes(page, show, tmp_path):
    show("plan", write_model(tmp_path / "empty.tflite", []))
    page.locator(".strip").click()
    page.get_by_label("Next").click()
    assert page.locator(".vertex .op").all_text_contents() == ["input 0", "output 0"]


def test_a_shape_that_depends_on_data_is_not_guessed(page, show, tmp_path):
    model = tmp_path / "where.tflite"
    model.write_bytes(build("WHERE", [Tensor(np.ones(5, bool))], [plain("int64")]))
    show("plan", model)
    expect(page.locator(".node")).to_contain_text("int64[?]")


def test_names_stay_text(page, show, tmp_path):
    model = write_model(tmp_path / "<!--<script>\"'&amp;.tflite", ["ABS"] * len(HOSTILE), HOSTILE)
    show("plan", model, "--backends", "absent.so/</script><b>,cpu")
    assert page.locator("h1").text_content() == str(model) and str(model) in page.title()
    expect(region(page, "Events")).to_contain_text("</script><b>")
    for index, (name, text) in enumerate(HOSTILE.items()):
        page.get_by_label("Search nodes").fill(text or name.decode())
        expect_chosen(page, index, "ABS")
        assert region(page, "Outputs").locator(".note").text_content() == (text or name.decode())
    assert (page.locator("script").count(), page.locator("img, b").count()) == (2, 0)
    assert page.evaluate("window.injected") is None


def test_two_thousand_nodes_can_be_searched_zoomed_and_jumped_through(page, show, tmp_path):
    ops = list(itertools.islice(itertools.cycle(["ABS", "ADD", "LOGISTIC", "ADD"] * 99 + ["SIGN"] * 4), 2000))
    plan = show("plan", write_model(tmp_path / "long.tflite", ops))
    check_drawing(page, plan)

    search = page.get_by_label("Search nodes")
    search.fill("1234")
    expect_chosen(page, 1234, ops[1234])
    search.fill("sign")
    signs = [index for index, op in enumerate(ops) if op == "SIGN"]
    assert picked_out(page) == signs
    search.press("Shift+Enter")
    expect_chosen(page, signs[-1], "SIGN")
    expect(page.locator(".status")).to_contain_text("20 of 20")
    search.fill("no such thing")
    expect(page.locator(".status")).to_contain_text("0 found")

    assert len(plan["partitions"]) > 5
    region(page, "Partitions").locator("button").nth(5).click()
    nodes = plan["partitions"][5]["nodes"]
    assert picked_out(page) == nodes
    expect_chosen(page, nodes[0], ops[nodes[0]])

    box = page.locator(".node.selected rect")
    width = box.bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert box.bounding_box()["width"] == pytest.approx(1.5 * width, rel=0.01)
    expect_chosen(page, nodes[0], ops[nodes[0]])
    page.get_by_label("Fit").click()
    assert page.locator(".graph svg").bounding_box()["height"] <= page.locator(".graph").bounding_box()["height"] + 1

    page.locator(".strip").click()  # in its middle
    index = int(page.locator(".node.selected .index").text_content())
    assert abs(index - 1000) <= 2
    expect_chosen(page, index, ops[index])


def check_diff_page(page, diff):
    """For the JSON of any `deputy diff` whose findings are in its first subgraph, and whose page is open."""
    assert page.locator("h1").text_content() == diff["model"]
    assert page.locator(".node.culprit").count() == len({culprit["index"] for culprit in diff["culprits"]})
    faults = page.locator(".chart .fault").get_attribute("d").count("M")
    assert faults == sum(not layer["ok"] for layer in diff["layers"])
    for position, culprit in enumerate(diff["culprits"][:8]):
        region(page, "Culprits").locator("button").nth(position).click()
        expect_chosen(page, culprit["index"], culprit["op"])
        assert picked_out(page) == sorted(culprit["nodes"])
        expect(region(page, "Fault")).to_contain_text(culprit["message"])
        assert (culprit["reproducer"] or "") in region(page, "Fault").text_content()


def check_conform_page(page, conform):
    """For the JSON of any `deputy conform` whose page is open."""
    expect(page.locator("header .verdict")).to_have_text("passes" if conform["ok"] else "does not pass")
    for result, count in Counter(case["result"] for case in conform["cases"]).items():
        expect(page.locator(f".filter.{result}")).to_have_text(f"{count:,} {result}")
    cell_of = itemgetter("subject", "types")
    assert page.locator(".cell").count() == len(set(map(cell_of, conform["cases"])))

    case = min(conform["cases"], key=lambda case: case["result"] in ("passed", "declined"))
    same = [other for other in conform["cases"] if cell_of(other) == cell_of(case)]
    column = page.locator("thead th").all_text_contents().index(case["types"])
    row = page.locator("tbody th").all_text_contents().index(case["subject"])
    page.locator("tbody tr").nth(row).locator("td").nth(column).click()
    while page.locator(".details .more").count():
        page.locator(".details .more").click()
    assert sorted(page.locator(".case .title").all_text_contents()) == sorted(other["name"] for other in same)
    expect(page.locator(".details")).to_contain_text(case["message"])


FAULTY = f"'{ROOT / 'build/tests/tools/conformance/plugins/libdeputy_faulty.so'}':fault=dropped_activation"


def test_diff_shows_the_culprits(page, show):
    diff = show("diff", DIGITS, "--backends", FAULTY, status=1)
    assert diff["culprits"]
    check_diff_page(page, diff)


def test_conform_shows_the_matrix(page, show):
    check_conform_page(page, show("conform", FAULTY, "--exclude", "large", status=1))


def test_conform_shows_what_was_widened(page, show, tmp_path):
    show("conform", "cpu", "--filter", "TANH")
    assert page.locator(".widened").count() == 0
    (file := tmp_path / "<img src=x>.txt").write_text("TANH int8 3")
    show("conform", "cpu", "--filter", "TANH", "--tolerances", file)
    expect(page.locator(".widened li")).to_have_text([f"widened TANH int8 may be off by 3 steps, says {file}"])
    expect(page.locator(".widened li")).to_be_in_viewport()


def test_the_quantizers_plot_leads_to_its_table(show, page):
    np.save("x.npy", np.random.default_rng(0).uniform(-1, 1, (8, 16, 16)).astype(np.float32))
    layers = show("quantize", DIGITS, "-o", "q.tflite", "-m", "int8", "-d", "x.npy", "--keep-node", "0")["layers"]
    expect(page.locator(".layers tbody tr")).to_have_count(len(layers))
    expect(page.locator(".layers tbody tr").first).to_contain_text("it is in nodes_blocklist")
    heights = [float(bar.get_attribute("height")) for bar in page.locator(".own").all()]
    worst = min(range(len(layers)), key=lambda i: layers[i]["snr_db"] or np.inf)
    assert (heights[0], np.argmax(heights)) == (0, worst)
    page.locator(".layer").nth(worst).click()
    page.get_by_role("button", name="own SNR").click()
    expect(page.locator(".layers tbody tr").first).to_have_class("selected")
    expect(page.locator(".layers .selected")).to_contain_text(f"{layers[worst]['snr_db']:.1f} dB")


@pytest.mark.parametrize("name", HOSTILE)
def test_the_quantizers_page_shows_names_as_text(show, page, tmp_path, name):
    model = empty_model()
    graph = add_graph(model)
    graph.inputs, graph.outputs = ([add_tensor(model, graph, Tensor(np.zeros(2, np.float32)))] for _ in range(2))
    graph.tensors[1].name = name
    add_node(model, graph, "TANH", graph.inputs, graph.outputs)
    (tmp_path / "model.tflite").write_bytes(pack(model))
    np.save("x.npy", np.float32([[1, -1]]))
    show("quantize", "model.tflite", "-o", "q.tflite", "-m", "int8", "-d", "x.npy")
    assert page.locator(".layers tbody td").last.text_content() == (HOSTILE[name] or name.decode())
    assert page.evaluate("window.injected") is None
