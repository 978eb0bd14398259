"""The PS-CF paper's ordinary CF on a small file of real Netflix ratings."""

import pytest
import yaml

import ncrbench
from tests.helpers import TESTS


def test_ordinary_cf_on_real_netflix_ratings_has_its_known_error(real_data):
    study = yaml.safe_load((TESTS.parent / "configs/ps-cf-paper.yaml").read_text("utf-8"))

    ordinary = study["algorithms"][0] | {"diagnostics": []}  # the personal rules take far longer

    run = ncrbench.run(
        study
        | {"datasets": [real_data / "netflix/combined_data_medium.txt.gz"], "algorithms": [ordinary], "claims": []}
    )

    ours = run.results.query("metric == 'rmse' and algorithm == 'ordinary'").value.item()
    assert ours == pytest.approx(0.976, abs=0.0005)
