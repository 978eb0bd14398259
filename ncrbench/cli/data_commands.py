"""`ncrbench data ...`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ncrbench.cli.display import progress_shown, show, tell
from ncrbench.cli.options import Columns, DataArgument, Scale, Settings, dataset_options
from ncrbench.common.paths import as_path

app = typer.Typer(help="List, fetch, add and describe datasets.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="A built-in dataset.")]


@app.command("list")
def list_datasets() -> None:
    """List the built-in datasets, and which are on this computer."""
    from ncrbench.data.builtin.lock import cache_folder, sources
    from ncrbench.report.document import Row, Section, Table
    from ncrbench.report.numbers import number_entry

    rows: list[Row] = [
        [
            name,
            *map(number_entry, one.counts.values()),
            "bundled" if one.bundled else "cached" if one.is_at_hand else "to fetch",
            one.title,
        ]
        for name, one in sources().items()
    ]
    columns = ["Name", "Users", "Items", "Ratings", "State", "Dataset"]
    show([Section("Built-in datasets", [Table("datasets", f"Cache: {cache_folder()}", columns, rows)])])


@app.command()
def fetch(name: Name) -> None:
    """Download a built-in dataset into the cache, and verify it."""
    from ncrbench.data.builtin import cache
    from ncrbench.data.builtin.lock import source_named

    source = source_named(name)
    with progress_shown() as progress:
        cache.fetch(source, progress)
    tell(f"{name} is ready. Cite: {source.citation}.")


@app.command()
def add(name: Name, file: Annotated[Path, typer.Argument(help="Your copy: an archive, file or folder.")]) -> None:
    """Verify a copy of a built-in dataset that you already have, and cache it."""
    from ncrbench.data.builtin import cache
    from ncrbench.data.builtin.lock import source_named

    source = source_named(name)
    cache.add(source, as_path(file))
    lacking = [piece.archive for piece in source.pieces if not piece.is_at_hand]
    tell(
        f"Verified and cached. {name} still lacks {', '.join(lacking)}."
        if lacking
        else f"Verified and cached: {name} is ready."
    )
    tell(f"Licence: {source.licence}.")


@app.command()
def describe(
    data: DataArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    columns: Columns = None,
    scale: Scale = None,
    settings: Settings = None,
) -> None:
    """Say how a dataset is read, and give its counts and means."""
    from ncrbench.api import ratings
    from ncrbench.report.numbers import number_text

    with progress_shown() as progress:
        found = ratings.describe(data, dataset=dataset_options(columns, scale, settings), progress=progress)
    del found["notes"]  # they have gone to standard error
    if as_json:
        print(json.dumps(found))
        return
    for key, value in found.items():
        print(f"{key.replace('_', ' '):<20}{f'{value:,.0f}' if value % 1 == 0 else number_text(value):>14}")
