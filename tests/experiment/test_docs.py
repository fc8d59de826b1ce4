import re
import shlex
from pathlib import Path

import pytest

from rmg_cli.experiment.record import COLUMNS, read_record
from rmg_cli.experiment.schema import Config, MethodEntry

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.S)


def test_the_page_on_own_methods_runs_as_it_stands(rmg):
    Path("mine.py").write_text(*blocks("extending.md", "python"))
    Path("mine.yaml").write_text(*blocks("extending.md", "yaml"))
    result = rmg(*blocks("extending.md", "sh")[0].split()[1:])
    assert result.status == 0, result.err
    cells = read_record(Path("results/mine")).rows.groupby(["dataset", "method"])["accuracy"].mean()
    assert len(cells) == 10 and cells.min() > 0.8


def test_the_example_config_is_valid(rmg, no_gpu):
    Path("study.yaml").write_text(*blocks("experiments.md", "yaml"))
    assert "# 40 trials" in rmg("run", "study.yaml", "--dry-run").out


@pytest.mark.parametrize("command", "".join(blocks("experiments.md", "sh")).splitlines())
def test_the_example_commands_are_valid(rmg, monkeypatch, command):
    monkeypatch.chdir(DOCS.parent)
    result = rmg(*shlex.split(command, comments=True)[1:], "--dry-run")
    assert result.status == 0, result.err


def test_every_key_and_column_is_documented():
    for name, words in [
        ("experiments.md", [*Config.model_fields, *MethodEntry.model_fields]),
        ("records.md", COLUMNS),
    ]:
        assert [word for word in words if f"`{word}`" not in page(name)] == []
