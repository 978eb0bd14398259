"""The commands. Each imports what it needs when it is called, so that `--help` comes at once."""

import math
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ncrbench.cli import FAILED, data_commands
from ncrbench.cli.display import progress_shown, shell_word, show, show_notices, tell
from ncrbench.cli.options import Columns, DataArgument, Jobs, Scale, Settings, StudyArgument, dataset_options, parsed
from ncrbench.common.errors import InputError
from ncrbench.common.memory import peak_memory
from ncrbench.common.wording import counted, printable

if TYPE_CHECKING:
    from ncrbench.study.running import Plan

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_MOST_LINES = 50
_READING_MARGIN = 1.1  # for how the memory of reading varies between runs
_NEW_FILE = "A new .csv, .tsv or .parquet file."
_RATING = "A rating method: its name, or its entry in a config as {name: ...}."


class Engine(StrEnum):
    fast = "fast"
    surprise = "surprise"


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ncrbench {version('ncrbench')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Does this change really make a recommender better? Start with: ncrbench run quickstart"""
    show_notices()


def _show_plan(plan: "Plan") -> None:
    from ncrbench.report.document import Row, Section, Table
    from ncrbench.report.numbers import number_entry

    trials = Counter(trial.cell for trial in plan.trials)
    stored = Counter(trial.cell for trial in plan.trials if trial.key in plan.stored)
    rows: list[Row] = [[*cell, number_entry(count), number_entry(stored[cell])] for cell, count in trials.items()]
    sizes = {
        "model": len({(cell.rating, cell.algorithm) for cell in trials}),
        "dataset": len({cell.dataset for cell in trials}),
        "protocol": len({cell.protocol for cell in trials}),
        "fold": max(trials.values()),
    }
    total = f"{counted(trials.total(), 'trial')}: "
    total += " × ".join(counted(n, noun) for noun, n in sizes.items() if n > 1 or noun in ("model", "fold"))
    total += ", less those that do not apply" if math.prod(sizes.values()) > trials.total() else ""
    total += f". {stored.total():,} stored, {plan.n_missing:,} to run."
    if plan.jobs:
        peak = max(plan.budget.peak, _READING_MARGIN * peak_memory())  # reading a file can take more than the study
        total += f" Peak memory: about {peak / 1e9:.2f} GB, with {counted(plan.budget.workers, 'worker')}."
    columns = ["Dataset", "Protocol", "Ratings", "Algorithm", "Folds", "Stored"]
    show([Section(plan.prepared.study.name, [Table("plan", "What the study would run", columns, rows), total])])


@app.command()
def run(
    study: StudyArgument,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: results/NAME.")] = None,
    jobs: Jobs = None,
    engine: Annotated[
        Engine, typer.Option(help="Fit with ncrbench's fast code, or with Surprise's own.")
    ] = Engine.fast,
    save_predictions: Annotated[
        bool, typer.Option("--save-predictions", help="Keep every prediction, as Parquet.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Compute everything again, ignoring stored results.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would run, and its memory.")] = False,
    memory: Annotated[
        float | None, typer.Option(min=0.1, metavar="GB", help="Memory to plan for. Default: what is free.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
    columns: Columns = None,
    scale: Scale = None,
    settings: Settings = None,
) -> None:
    """Run a study, and say what it shows."""
    from ncrbench.api import studies

    options: dict[str, Any] = {"out": out, "jobs": jobs, "engine": engine.value, "fresh": fresh, "memory_gb": memory}
    options |= {"save_predictions": save_predictions, "scheduler": scheduler}
    options["dataset"] = dataset_options(columns, scale, settings)
    with progress_shown() as progress:
        done: Any = (studies.plan if dry_run else studies.run)(study, progress=progress, **options)
    if dry_run:
        _show_plan(done)
        return
    show([replace(done.summary(), title=done.folder.name)])
    tell(f"Saved in {done.folder}. For every table, test and figure: ncrbench report {shell_word(done.folder)}")
    raise typer.Exit(FAILED if done.failures else 0)


@app.command()
def report(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Run folders or CSV tables of results. Default: the latest run."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: the run's own folder.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="How a CSV table's folds were made, as in a config: {folds: 5, repeats: 2}.")
    ] = None,
    per_user: Annotated[
        bool, typer.Option("--per-user", help="Also write each user's values to per_user.csv.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Print every table, and not only the main ones.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Write the files without printing the report.")] = False,
) -> None:
    """Print the findings and the main table, and write report.html, tables/ and figures/."""
    from ncrbench.api import reports

    with progress_shown() as progress:
        options: dict[str, Any] = {"out": out, "per_user": per_user, "split": split and parsed(split)}
        done = reports.write_report(*sources or [], progress=progress, **options)
    if not quiet:
        show([section for section in done.sections if everything or not section.is_detail])
    tell(f"Wrote {done.folder / 'report.html'}, with tables/ and figures/ beside it.")


@app.command()
def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    against: Annotated[Path, typer.Option(metavar="FILE", help="An earlier results.csv.")],
    rtol: Annotated[float, typer.Option(min=0, help="Relative tolerance.")] = 1e-6,
    atol: Annotated[float, typer.Option(min=0, help="Absolute tolerance.")] = 1e-9,
    update: Annotated[bool, typer.Option("--update", help="Overwrite FILE with this run's results.")] = False,
) -> None:
    """Compare a run with stored results. Exits 1 if they differ or a trial failed."""
    from ncrbench.results import checking

    found = checking.check(folder, against, rtol=rtol, atol=atol, update=update)
    for title, lines in (
        ("differing value", found.differing),
        ("missing value", found.missing),
        ("extra value", found.extra),
        ("failed trial", found.failed),
    ):
        if lines:
            print(f"{counted(len(lines), title)}:", *map(printable, lines[:_MOST_LINES]), sep="\n  ")
        if len(lines) > _MOST_LINES:
            print(f"  and {len(lines) - _MOST_LINES:,} more")
    if found.passed:
        print(
            f"Stored {found.n_values:,} values in {against}."
            if update
            else f"All {found.n_values:,} values match {against}."
        )
    elif update:
        print(f"{against} was left as it is.")
    raise typer.Exit(0 if found.passed else FAILED)


@app.command()
def init(name: Annotated[str, typer.Argument(help="The name of an example config.")] = "compare-algorithms") -> None:
    """Copy an example config into this folder, to edit."""
    from ncrbench.api import studies

    path = studies.init(name)
    print(f"Wrote {path}. Edit it, then: ncrbench run {shell_word(path)}")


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
    options |= {"dataset": dataset or dataset_options(columns, scale, settings)}
    options |= {"rescale": True} if rescale else {}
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


app.add_typer(data_commands.app, name="data")
