"""The commands that write for other tools: folds, lists, and a rating method's values."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ncrbench.cli.display import progress_shown, show, tell
from ncrbench.cli.options import Columns, DataArgument, Jobs, Scale, Settings, StudyArgument, dataset_options, parsed
from ncrbench.common.errors import InputError
from ncrbench.common.wording import counted

app = typer.Typer()
_NEW_FILE = "A new .csv, .tsv or .parquet file."
_RATING = "A rating method: its name, or its entry in a config as {name: ...}."


@app.command()
def splits(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write DATASET/FOLD/train.csv and test.csv.")],
    columns: Columns = None,
    scale: Scale = None,
    settings: Settings = None,
) -> None:
    """Write a study's folds, for another tool to train on."""
    from ncrbench.api import exporting

    with progress_shown() as progress:
        folds = exporting.splits(study, out=out, dataset=dataset_options(columns, scale, settings), progress=progress)
    tell(f"Wrote {counted(len(folds), 'fold')} to {out}. Bring a model's predictions back with `from:` in the config.")


@app.command()
def recommend(
    data: Annotated[str, typer.Argument(metavar="DATA|STUDY", help="A ratings file, a built-in dataset, or a config.")],
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user's id, as in the data.")] = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="Write a list for every user, to --out.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=_NEW_FILE)] = None,
    algorithm: Annotated[
        str | None,
        typer.Option(
            help="A name, {name: ...} as in a config, or a study's label. Default: SVD; EASE without ratings."
        ),
    ] = None,
    rating: Annotated[str | None, typer.Option(help=f"{_RATING} Default: original.")] = None,
    top: Annotated[int, typer.Option(min=1, help="The length of a list.")] = 10,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Which of the study's datasets to use.")] = None,
    fold: Annotated[int | None, typer.Option(metavar="N", help="Train on this fold's training data alone.")] = None,
    rescale: Annotated[bool, typer.Option("--rescale", help="Train on ratings stretched to 1–5.")] = False,
    jobs: Jobs = None,
    columns: Columns = None,
    scale: Scale = None,
    settings: Settings = None,
) -> None:
    """Train on all the ratings, and list the best items that a user has not rated."""
    from ncrbench.api import recommending
    from ncrbench.report.document import Row, Section, Table
    from ncrbench.report.numbers import number_entry

    if all_users and not out:
        raise InputError("--all-users writes a file. Add `--out lists.csv`.")
    options: dict[str, Any] = {"all_users": all_users, "out": out, "top": top, "fold": fold, "jobs": jobs}
    options |= {"algorithm": algorithm and parsed(algorithm), "rating": rating and parsed(rating)}
    options |= {"dataset": dataset or dataset_options(columns, scale, settings)} | (
        {"rescale": True} if rescale else {}
    )
    with progress_shown() as progress:
        found = recommending.recommend(data, user, progress=progress, **options)
    if isinstance(found, int):
        return
    rows: list[Row] = [
        [one if isinstance(one, str) else number_entry(one) for one in row.values()] for row in found.to_dict("records")
    ]
    caption = "Items by score" + ("; the estimate is the predicted rating" if "estimate" in found else "")
    table = Table("recommendations", caption, [name.capitalize() for name in found.columns], rows)
    show([Section(f"For user {user}", [table if rows else "This user has rated every item."])])


@app.command()
def transform(
    data: DataArgument,
    rating: Annotated[str, typer.Option(help=_RATING)],
    out: Annotated[Path, typer.Option(metavar="FILE", help=_NEW_FILE)],
    columns: Columns = None,
    scale: Scale = None,
    settings: Settings = None,
) -> None:
    """Write a rating method's values as user, item, rating, for other tools."""
    from ncrbench.api import ratings

    with progress_shown() as progress:
        rows = ratings.transform(
            data, parsed(rating), out, dataset=dataset_options(columns, scale, settings), progress=progress
        )
    tell(
        f"Wrote {counted(rows, 'rating')} to {out}. "
        "Each value depends on all the ratings, so splitting this file would leak test data into training."
    )
