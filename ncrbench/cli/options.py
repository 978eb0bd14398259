"""The options that say how to read a ratings file, which several commands share."""

from typing import Annotated, Any

import typer

from ncrbench.common.errors import InputError

_PANEL = "Reading a ratings file"
DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A built-in dataset's name, or a ratings file.")]
StudyArgument = Annotated[
    str, typer.Argument(help="A YAML config, an example's name such as quickstart, or a ratings file.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="How many cores to use. Default, or -1: all.")]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE=COLUMN,...",
        help="Which column is which, by name or by position from 1: user=customer,item=2,rating=stars.",
        rich_help_panel=_PANEL,
    ),
]
Scale = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The lowest and highest possible rating.", rich_help_panel=_PANEL),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any key of a config's dataset entry, such as layout=wide, log=true or rating=count. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]


def parsed(text: str) -> Any:
    """A name, or a YAML value such as `{name: SVD, params: {n_factors: 20}}`."""
    from ncrbench.config.loading import parse_yaml

    return parse_yaml(text, "arguments")[0] if text.lstrip().startswith(("{", "[")) else text


def _pair(text: str, option: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{option}: {text!r} has no `=`. Write it as in `{option} {example}`.")
    return key.strip(), value.strip()


def dataset_options(
    columns: str | None, scale: tuple[float, float] | None, settings: list[str] | None
) -> dict[str, Any]:
    options = {key: parsed(value) for key, value in (_pair(text, "--set", "layout=wide") for text in settings or [])}
    if columns:
        pairs = (_pair(text, "--columns", "user=1,item=2") for text in columns.split(","))
        options["columns"] = {role: int(column) if column.isdecimal() else column for role, column in pairs}
    return options | ({"scale": scale} if scale else {})
