"""Read `layout: lists`, in which a line is a user and then their items, as a sheet of pairs."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from ncrbench.common.decoding import as_text
from ncrbench.data.files.sheet import Sheet

_HEADER = re.compile(r"\s*(user|customer|uid)\w*[\s,;]+(item|product|iid)(s|_?ids?|_?list)?\b", re.IGNORECASE)


def read_lists(name: str, raw: bytes) -> Sheet:
    text = as_text(raw).replace('"', "")
    lines = ["" if line.startswith("#") else line for line in text.splitlines()]
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if lines and _HEADER.match(lines[first]):
        lines[first] = ""
    # Where commas or semicolons separate, an id may have spaces in it.
    separators = r"\s*[,;\t][,;\s]*" if any(mark in line for line in lines for mark in ",;") else r"\s+"
    fields = pc.split_pattern_regex(pc.utf8_trim(pa.array(lines, pa.string()), " \t,;"), separators)
    items = pc.list_slice(fields, 1)
    line_of_pair = pc.list_parent_indices(items)
    columns = pc.list_element(fields, 0).take(line_of_pair), pc.list_flatten(items)
    return Sheet(
        name,
        "lists, with a user and then their items on each line",
        ["user", "item"],
        [pa.chunked_array([column]) for column in columns],
        lambda row: f"{name}:{line_of_pair[row].as_py() + 1}",
    )
