"""Marks the plain comments of a header for Doxygen, which ignores all others.

Every line keeps its number, so that Doxygen's links into the header stay right.
"""

import re
from itertools import groupby

OWN_LINE = re.compile(r"\s*(?://|/\*|\*/|\*(?= |$)) ?(.*?)\s*(?:\*/)?$")
TRAILING = re.compile(r"(.*\S)\s+(?:// (.*)|/\* (.*) \*/)$")
CLOSES_BLOCK = re.compile(r"\s*(#endif|#else|}$)")
CODE_SPAN_OR_MARKUP = re.compile(r"(`[^`]*`)|([\\@#%&<>])")


def escaped(text: str) -> str:
    return CODE_SPAN_OR_MARKUP.sub(lambda found: found[1] or "\\" + found[2], text)


def marked(comment: list[str], command: str = "") -> list[str]:
    """An indented line after an empty one starts an example, which Markdown wants indented further."""
    lines = []
    in_example = False
    for before, text in zip([None, *comment], comment, strict=False):
        in_example = text.startswith("  ") and (in_example or before == "")
        lines.append("    " + text if in_example else escaped(text))
    if command:
        lines[0] = f"{command}\\ilinebr {lines[0]}"  # that is Doxygen's line break within a line
    return [f"/// {line}" for line in lines]


def with_trailing_comment_marked(line: str) -> str:
    found = TRAILING.match(line)
    if not found or CLOSES_BLOCK.match(found[1]):
        return line
    code, text = found[1], escaped(found[2] or found[3])
    return f"/** {text} */ {code}" if code.lstrip().startswith("enum") else f"{code} ///< {text}"


def mark_comments(header: str) -> str:
    """The first comment describes the file. One with an empty line after it describes the group that follows."""
    lines = header.splitlines()
    result: list[str] = []
    is_in_group = False
    for is_comment, run in groupby(lines, key=lambda line: OWN_LINE.match(line) is not None):
        if not is_comment:
            result += map(with_trailing_comment_marked, run)
            continue
        comment = [OWN_LINE.sub(r"\1", line) for line in run]
        end = len(result) + len(comment)
        if not result:
            result += marked(comment, "@file")
        elif end < len(lines) and lines[end]:
            result += marked(comment)
        elif comment[0].startswith("----"):  # a rule across the file, which says nothing of a declaration
            result += [""] * len(comment)
        else:
            result[-1] += " /** @} */" * is_in_group
            result += marked(comment, "@name")
            result[-1] += " @{"
            is_in_group = True
    return "\n".join(result) + "\n/** @} */" * is_in_group + "\n"
