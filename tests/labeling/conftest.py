import pytest
from typer.testing import CliRunner

from rmg_cli.cli.app import app


@pytest.fixture
def label(tmp_path, monkeypatch):
    """Run `rmg label` in a scratch folder, by default with a quick method; return its output."""
    monkeypatch.chdir(tmp_path)

    def label(source, out, *options, target="kind", method="LLGC"):
        arguments = ["label", str(source), "--target", target, "--out", str(out), *options]
        arguments += ["--method", method] if method else []
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return label
