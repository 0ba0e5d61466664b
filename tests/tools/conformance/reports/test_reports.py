"""What the reports of `conform` and `fuzz` say of tolerances, and the support matrix."""

import csv
import json
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import DEPUTY, DIGITS, ROOT, deputy, refusal, report
from markdown_it import MarkdownIt

TOLERANT = f"'{ROOT / 'build/tests/tools/conformance/reports/plugins/libdeputy_tolerant.so'}'"
MARKUP = '=1+1;-2, "a" \\| `b` <img src=x> *c* [d](e) www.example.com\né'
SHOWN = MARKUP.replace("\n", "\\x0a")
DECLARED = "TANH int8 may be off by 3 steps, says backend 'tolerant'"
GIVEN = "EXP float32 may be off by 0.001 of the larger of 1 and its size, says wider.txt"
FILES = ("--junit", "r.xml", "--html", "r.html", "--markdown", "r.md", "--csv", "r.csv")


def conform(*arguments, status=0):
    return json.loads(deputy("conform", *arguments, *FILES, "--json", status=status).stdout)


def filters(*subjects):
    """They take in the large cases of an operator too, which count for it in the matrix."""
    listed = deputy("conform", "--list").stdout
    large = [f"large/{subject}" for subject in subjects if f"\nlarge/{subject}/" in listed]
    return [word for subject in (*subjects, *large) for word in ("--filter", subject)]


def records():
    with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
        return {(record["subject"], record["types"]): record for record in csv.DictReader(file, strict=True)}


def rendered():
    return ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(Path('r.md').read_text())}</p>")


def table_after(title):
    """The text of each cell, by its row and column."""
    page = list(rendered())
    table = next(page[i + 1] for i, element in enumerate(page) if element.text == title)
    head, *rows = [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]
    return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


def spans():
    return [span.text for span in rendered().iter("code")]


def expect_in_every_file(widened):
    for suite in ElementTree.parse("r.xml").getroot():
        assert [each.get("value") for each in suite.findall("properties/property")] == widened
    assert {record["widened"] for record in records().values()} == {" | ".join(widened)}
    assert all(text in spans() and text in Path("r.html").read_text() for text in widened)


@pytest.fixture(autouse=True)
def wider(scratch_folder):
    Path("wider.txt").write_text("format 1\r\nEXP\tfloat32\t1e-3\r\n", encoding="utf-16")


def test_every_report_prints_what_was_widened():
    arguments = (TOLERANT, "--tolerances", "wider.txt")
    results = conform(*arguments, *filters("TANH", "LOGISTIC"))
    assert results["widened"] == [GIVEN, DECLARED]
    assert results["tolerances"][1] == {"op": "TANH", "type": "int8", "bound": 3, "source": "backend 'tolerant'"}
    expect_in_every_file([GIVEN, DECLARED])
    lines = f"widened: {GIVEN}\nwidened: {DECLARED}\n"
    assert lines in deputy("conform", *arguments, "--filter", "TANH").stdout

    fuzz = ("fuzz", "cpu", "--graphs", 3, "--tolerances", "wider.txt")
    assert f"widened: {GIVEN}\n" in deputy(*fuzz).stdout
    assert report(*fuzz)["widened"] == [GIVEN]

    suite = [ROOT / "build/tests/vendor_suite", TOLERANT, "--gtest_filter=*.TANH/int8/rank/1"]
    assert f"widened: {DECLARED}\n" in subprocess.run(suite, capture_output=True, text=True, check=True).stdout


def test_fp16_is_a_widening_and_the_default_is_none():
    assert conform("cpu", "--filter", "TANH")["widened"] == []
    expect_in_every_file([])
    assert "widened" not in deputy("conform", "cpu", "--filter", "TANH").stdout
    (widening,) = conform("cpu", "--filter", "TANH", "--fp16")["widened"]
    assert "--fp16" in widening
    expect_in_every_file([widening])


@pytest.mark.parametrize("options", ["", ":isolate=true", f":via='{DEPUTY} worker'"], ids=["own", "isolate", "via"])
def test_the_facts_come_from_wherever_the_backend_runs(options):
    results = report("conform", TOLERANT + options, "--filter", "TANH/int8/rank/1")
    assert results["tested"] == [{"name": "tolerant", "version": "1.10", "devices": [MARKUP]}]
    assert results["widened"] == [DECLARED]


@pytest.mark.parametrize("options", ["", ":isolate=true"])
def test_a_crash_while_listing_devices_loses_only_them(monkeypatch, options):
    monkeypatch.setenv("TOLERANT_MISBEHAVES", "devices")
    results = report("conform", TOLERANT + options, "--filter", "TANH/int8/rank/1")
    assert (results["tested"][0]["devices"], results["widened"]) == ([], [DECLARED])


@pytest.mark.parametrize("options", ["", ":isolate=true"])
def test_a_bad_declaration_is_refused(monkeypatch, options):
    monkeypatch.setenv("TOLERANT_MISBEHAVES", "bound")
    assert "tolerance 0: the bound is -3" in refusal("conform", TOLERANT + options, "--filter", "TANH")


@pytest.mark.parametrize("command", [("conform", "cpu"), ("fuzz", "cpu"), ("diff", DIGITS)], ids=lambda c: c[0])
def test_a_bad_file_is_refused_with_its_line(command):
    Path("bad.txt").write_text("# mine\nEXP int16 -1\n")
    assert "bad.txt: line 2: the bound is -1" in refusal(*command, "--tolerances", "bad.txt")


def test_the_file_is_not_overwritten_and_not_taken_by_a_merge():
    before = Path("wider.txt").read_bytes()
    assert "wider.txt" in refusal("conform", "cpu", "--tolerances", "wider.txt", "--csv", "wider.txt")
    assert Path("wider.txt").read_bytes() == before
    assert "--merge compares nothing" in refusal("conform", "--merge", "1.json", "--tolerances", "wider.txt")


def test_merged_shards_have_the_matrix_of_the_whole_and_every_shards_tolerances():
    arguments = (TOLERANT, *filters("TANH", "EXP"))
    whole = conform(*arguments, "--tolerances", "wider.txt")
    expected = table_after("Operators")
    Path("1.json").write_text(json.dumps(conform(*arguments, "--shard", "1/2")))
    Path("2.json").write_text(json.dumps(conform(*arguments, "--shard", "2/2", "--tolerances", "wider.txt")))
    assert conform("--merge", "1.json", "2.json")["tested"] == whole["tested"]
    expect_in_every_file([DECLARED, GIVEN])
    assert table_after("Operators") == expected
    assert f"widened: {GIVEN}" in deputy("conform", "--merge", "1.json", "2.json").stdout


def test_results_of_format_1_merge_and_do_not_claim_the_default_bounds():
    name = "TANH/float32/rank/0"
    case = {"name": name, "subject": "TANH", "types": "float32", "result": "passed", "known": False}
    old = {"format": 1, "backend": "old", "shard": {"index": 0, "count": 1}, "unexpected_passes": [], "seconds": 1}
    Path("old.json").write_text(json.dumps(old | {"cases": [case | {"message": "", "seconds": 1}]}))
    Path("new.json").write_text(json.dumps(conform(TOLERANT, "--filter", "TANH/int8/rank/0")))
    assert conform("--merge", "old.json")["passed"] == 1
    Path("both.json").write_text(json.dumps(conform("--merge", "new.json", "old.json")))
    both = conform("--merge", "both.json")
    assert (both["passed"], both["widened"], both["facts_recorded"]) == (2, [DECLARED], False)
    assert "format 1" in Path("r.md").read_text() and "format 1" in records()["TANH", "float32"]["widened"]


def test_only_what_passes_whole_reads_as_supported():
    results = conform(TOLERANT, *filters("TANH", "LOGISTIC", "EXP", "LOG", "ABS", "pattern/pad_conv"), status=1)
    counts = Counter(
        (case["subject"].removeprefix("large/"), case["types"], case["result"]) for case in results["cases"]
    )
    for (subject, types), record in records().items():
        for result in ("passed", "failed", "crashed", "declined"):
            assert int(record[result]) == counts[subject, types, result]

    table = table_after("Operators")
    assert {op: row["All types"] for op, row in table.items()} == {
        "ABS": "fails",
        "EXP": "no",
        "LOG": "no",
        "LOGISTIC": "yes",
        "TANH": "partly, widened",
    }
    for types, word in {"int8": "yes", "float32": "partly", "uint8": "no"}.items():
        assert records()["TANH", types]["support"] == word
        assert table["TANH"][types].startswith(f"{word} {counts['TANH', types, 'passed']}/")
    assert list(table_after("Other cases")) == ["pattern/pad_conv"]
    assert records()["pattern/pad_conv", "int8"]["kind"] == "other"

    limits = [item.find("code").text for item in rendered().find("ol")]
    assert limits[0] == "no kernel for {the operator}" and len(limits) == 4
    number = limits.index("its rank is {3 to 6}, and the limit is 2") + 1
    assert table["TANH"]["float32"].endswith(f"({number})")
    assert records()["TANH", "float32"]["limits"] == limits[number - 1]


def test_a_part_of_the_cases_or_a_known_failure_does_not_read_as_supported():
    Path("known").write_text("ABS/float32/*\n")
    conform(TOLERANT, *filters("TANH/float32/rank/1", "LOGISTIC/int8", "ABS/float32"), "--known-failures", "known")
    table = table_after("Operators")
    assert table["TANH"]["float32"].startswith("incomplete 1/") and table["TANH"]["int8"] == "not run"
    assert table["LOGISTIC"]["int8"].startswith("yes") and table["LOGISTIC"]["All types"] == "incomplete"
    assert (records()["TANH", "float32"]["support"], records()["ABS", "float32"]["support"]) == ("incomplete", "fails")


def test_a_family_of_one_operators_cases_counts_for_that_operator():
    results = conform(TOLERANT, *filters("LOGISTIC"))
    declined = {"name": "new/LOGISTIC/int8/a", "subject": "new/LOGISTIC", "result": "declined", "message": "too large"}
    results["cases"].append(results["cases"][0] | declined | {"types": "int8"})
    Path("edited.json").write_text(json.dumps(results))
    conform("--merge", "edited.json")
    assert [records()["LOGISTIC", "int8"][key] for key in ("support", "limits")] == ["partly", "too large"]
    assert table_after("Operators")["LOGISTIC"]["All types"] == "partly"


def test_a_backends_text_stays_text():
    results = conform(TOLERANT, *filters("NEG/float32", "ABS/float32"), status=1)
    results["cases"][0] |= {"subject": "@a|<i>_b_</i>", "types": "+[c](d)"}
    Path("edited.json").write_text(json.dumps(results))
    conform("--merge", "edited.json", status=1)

    assert spans().count(SHOWN) == 2  # the device and the limit
    assert sum(SHOWN in span for span in spans()) == 3  # and the failure
    assert not {element.tag for element in rendered().iter()} & {"a", "img", "em", "i"}
    assert "+[c](d)" in table_after("Other cases")["@a|<i>_b_</i>"]

    record = records()["NEG", "float32"]
    assert record["limits"] == record["devices"] == "'" + SHOWN.replace(";", ";'")
    assert record["version"] == "'1.10"
    assert ("'@a|<i>_b_</i>", "'+[c](d)") in records()
    assert Path("r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
