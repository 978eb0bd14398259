"""Turn a citation, as a model or a dataset declares it, into BibTeX.

A citation is `A. One, B. Two and C. Three, Title, Venue, Year`, and may end in `, doi:...`. The venue has no
comma, and a journal's ends in its volume, as in `Machine Learning 52(3)`. A semicolon separates several works.
Text of any other form becomes an entry that prints just that text.
"""

import re
import unicodedata
from collections.abc import Callable

_NAME = r"(?:\w\.[ -])+[^,]+?"
_WORK = re.compile(
    rf"(?P<author>(?:{_NAME}, )*{_NAME}), (?P<title>.+?)"
    r"(?:, (?P<venue>[A-Z][^,]*?)(?: (?P<volume>\d{1,3})(?:\((?P<number>[\d-]+)\))?)?)?"
    r"[, ]+(?P<year>\d{4})(?:, doi:(?P<doi>\S+))?"
)


def works(citation: str) -> list[str]:
    return citation.split("; ") if citation else []


def key(work: str) -> str:
    """Such as steck2019embarrassingly. It depends on the work alone, so a paper's own \\cite stays right."""
    words = work.split()[:2]
    if found := _WORK.fullmatch(work):
        words = [_surnames(found)[0], found["year"], re.sub(r"^(The|An?) ", "", found["title"]).split()[0]]
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", "".join(words)).lower())


def _authors(found: re.Match[str]) -> list[str]:
    return re.split(", | and ", found["author"])


def _surnames(found: re.Match[str]) -> list[str]:
    return [name.rpartition(". ")[2] for name in _authors(found)]


def in_text(work: str) -> str:
    """Such as: Harper and Konstan, 2015."""
    if not (found := _WORK.fullmatch(work)):
        return work.partition(",")[0]
    names = _surnames(found)
    return f"{f'{names[0]} et al.' if len(names) > 2 else ' and '.join(names)}, {found['year']}"


def bibtex(work: str, escape: Callable[[str], str]) -> str:
    kind, fields = "misc", {"key": key(work), "howpublished": escape(work)}
    if found := _WORK.fullmatch(work):
        # The inner braces keep the title's capitals, as in MovieLens.
        fields = {"author": escape(" and ".join(_authors(found))), "title": f"{{{escape(found['title'])}}}"}
        if venue := found["venue"]:
            is_journal = found["volume"] or venue.startswith("Journal")
            kind, field = ("article", "journal") if is_journal else ("inproceedings", "booktitle")
            fields[field] = escape(venue)
        fields |= {name: found[name] for name in ("volume", "number", "year", "doi") if found[name]}
    return f"@{kind}{{{key(work)},\n" + "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items()) + "}\n"
