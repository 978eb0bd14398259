"""Bring the record of an earlier format up to date, in memory. The folder stays as it is."""

import csv
import math
import re
from pathlib import Path
from typing import Any

from ncrbench.metrics.metric import Output
from ncrbench.models.algorithm import Role
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.references.spec import REFERENCES
from ncrbench.rating_methods.catalogue import RATINGS
from ncrbench.splitters.catalogue import split_from
from ncrbench.store.trials import TrialStore

Json = dict[str, Any]


def _dataset(about: Json, split: Json) -> Json:
    return about | {
        "n_user_ids": about["profile"]["users"],
        "split": "a given split" if about["given_split"] else split_from(split).in_words,
        "notes": [re.sub(r"^(.*?)(\w+) ['\"].* (look alike,)", r"\1some \2 \3", note) for note in about["notes"]],
        "is_logarithm": any("ln(1 + value)" in note for note in about["notes"]),
        "credit": {key: about[key] for key in ("title", "licence", "citation")} if "citation" in about else None,
        "sample_of": {"name": about["sample_of"], "profile": about["full"]} if "full" in about else None,
    }


def _rating(entry: Json) -> Json:
    facts = {"name": entry["name"], "params": entry["params"], "only_similarities": entry["use"] == "similarity"}
    if declared := RATINGS.get(entry["name"]):
        is_published = entry["params"] == declared.params().keywords() and not facts["only_similarities"]
        facts |= {"changes_ratings": declared.make is not None, "citation": declared.citation}
        facts["family"] = declared.family if is_published else ""
    return facts


def _algorithms(record: Json) -> Json:
    found = {}
    for entry in record["config"]["algorithms"]:
        declared = ALGORITHMS.get(entry["name"])
        found[entry["label"]] = {
            "name": entry["name"],
            "params": entry["params"],
            "has_settings": bool(declared and declared.traits.has_settings),
            "is_tuned": "tune" in entry,
            "citation": declared.citation if declared else "",
            "on_surprise": bool(declared and declared.stock) and record["engine"] == "surprise",
        }
        if record["config"]["split"]["kind"] == "all-but-one":
            found[entry["label"]]["on_surprise"] = False
    for label in record["diagnostics"]:
        found[label] = {"role": Role.DIAGNOSTIC, "gives": [Output.RATINGS, Output.FALLBACKS], "has_settings": True}
    for label, row in REFERENCES.items():
        found[label] = {"role": row.role, "gives": sorted(row.gives), "uses_ratings": row.params().uses_ratings}
    return found


def _details(old: Json) -> Json:
    new = {
        "sizes": {"train": old["n_train"], "test": old["n_test"], "cold": old["n_cold"]},
        "n_ranked": old.get("n_ranked"),
        "size_curve": old.get("size_curve"),
        "by_activity": {
            side: {"counts": one[0], "squared": one[1]} for side, one in old.get("by_activity", {}).items()
        },
    }
    if search := old.get("validation"):
        new["search"] = search | {"chosen": old["chosen"], "n_failed": search["failed"], "at_edge": old["at_edge"]}
    return new


def _values_in_table(path: Path) -> dict[tuple[str, ...], Json]:
    found: dict[tuple[str, ...], Json] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for *place, metric, value in list(csv.reader(file))[1:]:
            found.setdefault(tuple(place), {})[metric] = float(value) if value else None
    return found


def from_format_1(record: Json, folder: Path) -> Json:
    """Its values lay in the trials alone. A folder that was shared without those still has `results.csv`."""
    store, failed = TrialStore(folder), {failure["key"] for failure in record["failures"]}
    table = {} if store.path.is_dir() else _values_in_table(folder / "results.csv")

    def with_outcome(trial: Json) -> Json:
        if trial["key"] in failed:
            return trial
        if table:
            return trial | {"values": table[tuple(str(trial[key]) for key in list(trial)[:5])]}
        if (stored := store.read(f"{trial['key']}.trial")) is None:
            raise ValueError(f"the stored trial {trial['key']}")
        return (
            trial | {key: stored[0][key] for key in ("values", "reasons")} | {"details": _details(stored[0]["details"])}
        )

    config = record["config"]
    if config["split"]["kind"] == "temporal":
        config["split"]["ties"] = "train" if "per_user" in config["split"] else "test"
    return record | {
        "format": 2,
        "config": config | {"rescale": True},
        "datasets": {name: _dataset(about, config["split"]) for name, about in record["datasets"].items()},
        "ratings": {entry["label"]: _rating(entry) for entry in config["ratings"]},
        "algorithms": _algorithms(record),
        "trials": list(map(with_outcome, record["trials"])),
    }


def _add_groups(trial: Json, facts: Json) -> None:
    """It summed squared errors in fixed groups, by the user's and the item's number of training ratings."""
    names = ["cold", "1-4", "5-19", "20-49", "50-199", "200+"]
    facts["groups"], trial["groups"] = {"users": names, "items": names}, {}
    for side, sums in trial["details"]["by_activity"].items():
        means = [total / n if n else None for total, n in zip(sums["squared"], sums["counts"], strict=True)]
        errors = {"mse": means, "rmse": [mean and math.sqrt(mean) for mean in means]}
        trial["groups"][f"{side}s"] = {
            name: (values, None) for name, values in errors.items() if name in trial["values"]
        }


def from_format_2(record: Json, folder: Path) -> Json:
    """Its trials hold each user's sums for every metric, so it needs no folds beside them."""
    for facts in record["datasets"].values():
        facts["split_entry"] = {} if facts["given_split"] else record["config"]["split"]
    for trial in record["trials"]:
        if trial.get("details", {}).get("by_activity"):
            _add_groups(trial, record["datasets"][trial["dataset"]])
    for comparison in record.get("comparisons") or ():
        comparison["test"] = comparison["test"].replace("bootstrap", "t-over-users")
    return record | {"format": 3}


MIGRATIONS = {1: from_format_1, 2: from_format_2}
