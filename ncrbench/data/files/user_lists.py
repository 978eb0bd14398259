"""Read `layout: lists`, in which a line is a user and then their items, as a sheet of pairs."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ncrbench.common.decoding import as_text
from ncrbench.data.files.cells import to_numpy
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
    users, form = pc.list_element(fields, 0), "lists, with a user and then their items on each line"
    is_filled = to_numpy(pc.binary_length(users)) > 0
    is_counted = to_numpy(pc.equal(users, pc.list_value_length(items).cast(pa.string())).cast(pa.int8()))
    if is_counted[is_filled].all():
        users = pa.array(np.cumsum(is_filled) - 1)
        form = "lists, with a count and then the items on each line; the users are the lines, numbered from 0"
    columns = users.take(line_of_pair), pc.list_flatten(items)
    return Sheet(
        name,
        form,
        ["user", "item"],
        [pa.chunked_array([column]) for column in columns],
        lambda row: f"{name}:{line_of_pair[row].as_py() + 1}",
    )
