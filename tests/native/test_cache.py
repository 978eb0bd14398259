"""Which changes to the source make a kernel be compiled again."""

from pathlib import Path
from unittest import mock

import pytest

from ncrbench.native import cache

SOURCES = {
    "a/kernels.py": "from ncrbench.models.b.kernels.one import x",
    "b/kernels/one.py": "from ncrbench.models.b.kernels.two import x",
    "b/kernels/two.py": "from ncrbench.models.c.kernels import x",
    "c/kernels.py": "x = 1",
    "unused/kernels.py": "from ncrbench.models.a.kernels import x",
}


@pytest.mark.parametrize("changed", SOURCES)
def test_a_kernel_is_stored_anew_only_after_a_change_to_kernels_that_it_can_call(changed, monkeypatch):
    monkeypatch.setattr(cache, "PACKAGE", Path())
    context, places = mock.Mock(), []
    for edit in ("", "0"):
        for name, text in SOURCES.items():
            Path("models", name).parent.mkdir(parents=True, exist_ok=True)
            Path("models", name).write_text(text + edit * (name == changed))
        places.append(cache.KernelCache("models.a.kernels.loop0.5")._path((), context))
        cache._sources.cache_clear()
    assert (places[0] == places[1]) == changed.startswith("unused")
