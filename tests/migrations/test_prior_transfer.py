"""The full covariance under its older name, in a run's tables and in a config."""

import pandas as pd
import pytest

from bnnexp.cli import user_config
from bnnexp.cli.requests import Arguments, requests
from bnnexp.errors import UserError
from bnnexp.migrations.runs import migrated


def test_only_the_method_is_renamed_in_a_stored_table():
    table = pd.DataFrame({"inference": ["whitened", "nuts"], "prior": ["whitened", "full"]})
    tables = {"transfer": table, "points": pd.DataFrame({"x": [1.0]})}
    found = migrated({"format_version": 2, "experiment": "prior_transfer"}, tables).tables["transfer"]
    assert found.to_dict("list") == {"inference": ["full", "nuts"], "prior": ["whitened", "full"]}


def test_a_config_file_still_runs_it_and_the_command_line_names_its_successor(tmp_path, configure):
    (file := tmp_path / "config.yaml").write_text("experiment: prior_transfer\ninference: [whitened, nuts]")
    [request] = requests(Arguments({}, file=user_config.read(file)))
    assert request.variants[0].config.inference == ("full", "nuts")
    with pytest.raises(UserError, match="inference=full"):
        configure("prior_transfer", "inference=whitened")
