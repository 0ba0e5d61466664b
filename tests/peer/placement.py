"""Who runs a model's nodes, in Deputy and in LiteRT."""

import json
import subprocess

from runtimes import ROOT


def plan(model, *arguments):
    return json.loads(subprocess.check_output([ROOT / "build/bin/deputy", "plan", model, "--json", *arguments]))


def left_to_litert(runtime):
    """The file's nodes that no delegate's kernel covers, found by walking back from each kernel's outputs."""
    nodes = runtime.interpreter._get_ops_details()
    writers = {tensor: node for node in nodes if node["op_name"] != "DELEGATE" for tensor in node["outputs"]}
    left = {node["index"] for node in nodes if node["op_name"] != "DELEGATE"}
    for kernel in (node for node in nodes if node["op_name"] == "DELEGATE"):
        wanted = list(kernel["outputs"])
        while wanted:
            tensor = wanted.pop()
            if tensor in writers and tensor not in kernel["inputs"] and writers[tensor]["index"] in left:
                left.remove(writers[tensor]["index"])
                wanted += list(writers[tensor]["inputs"])
    return left
