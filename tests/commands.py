"""Runs the command line inside a test."""

from click.testing import CliRunner

from snn_rpn.cli import main


def run(line, exit_code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result
