"""LiteRT runs each form that the quantizer writes. sweep_quantize.py tries every case."""

import itertools
import re

from quantized_cases import outcome_of, save_cases

from runtimes import ROOT


def documented_forms():
    table = (ROOT / "docs/quantize.md").read_text().partition("| Forms | Operators |")[2].partition("\n\n")[0]
    rows = [[re.findall(r"`(.*?)`", cell) for cell in line.split("|")[1:3]] for line in table.splitlines()[2:]]
    return {(op, form) for forms, ops in rows for form, op in itertools.product(forms, ops)}


def subject_of(case):
    return case[0].partition("/float32")[0]


def check_cases(folder, most_of_a_subject):
    forms, faults = set(), []
    for _, group in itertools.groupby(sorted(save_cases(folder).items(), key=subject_of), subject_of):
        cases = list(group)
        for name, path in cases[:: -(-len(cases) // most_of_a_subject)]:
            outcome = outcome_of(path)
            forms |= outcome.forms
            faults += [f"{name}: {fault}" for fault in outcome.faults]
    assert faults == []
    integer = {(op, form) for op, form in forms if form in ("int8", "uint8", "int16x8")}
    assert integer == documented_forms()


def test_a_sample_of_the_cases(tmp_path):
    check_cases(tmp_path, 6)
