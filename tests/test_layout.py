"""The host's layout, where import-linter does not see it, and the names that the manual shows."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name

import click
import grimp
import pytest

import snn_rpn
from snn_rpn.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@each_page
def test_the_manuals_imports_work(page):
    for block in code_blocks(page, "python"):
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                exec(ast.unparse(node), {})


@each_page
def test_the_manuals_dotted_names_exist(page):
    names = set(re.findall(r"\bsnn_rpn\w*(?:\.\w+)+", page.read_text(encoding="utf-8")))
    for name in names:
        if not name.endswith((".h", ".v")):  # files of the exported IP
            resolve_name(name)


@each_page
def test_the_manuals_commands_have_their_options(page):
    for block in code_blocks(page, "sh"):
        for name, arguments in re.findall(r"snn-rpn (\w+)([^#|\n]*)", block):
            command = main.get_command(click.Context(main), name)
            options = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
            assert set(re.findall(r" (--?[a-z][\w-]*)", arguments)) <= options, name


def test_dir_lists_the_api():
    assert dir(snn_rpn) == sorted(snn_rpn.__all__)
    assert all(callable(getattr(snn_rpn, name)) for name in dir(snn_rpn))


def test_help_loads_nothing_slow():
    program = "import sys; from snn_rpn.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "snn_rpn.cli.commands.detect" in words
    assert not {"numpy", "numba", "amaranth", "scipy"} & set(words)


def test_the_top_level_is_small():
    assert len(list(Path(snn_rpn.__file__).parent.glob("*.py"))) <= 12


def test_no_circle_passes_through_a_folders_own_module():
    """import-linter compares siblings, so it misses a circle between `__init__.py` and a module beside it."""
    graph = grimp.build_graph("snn_rpn", cache_dir=None)
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in graph.modules}).prepare()
