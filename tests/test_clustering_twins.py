"""The Python and the C clustering have the same functions, and take their numbers from `spec`."""

import ast
import inspect
import re

import pytest

from snn_rpn_boards.firmware import clustering_sources
from snn_rpn_model.clustering import clutter, groups, index, matching, pieces, state, tracks, verdicts
from snn_rpn_model.spec.clustering import CONSTANTS
from snn_rpn_model.spec.config import Config

TWINS = {"snn_private.h": state, "snn_index.h": index} | {
    f"snn_{module.__name__.rpartition('.')[2]}.c": module
    for module in (groups, clutter, pieces, matching, tracks, verdicts)
}
# Python has min, max and abs, and is handed records that are already unpacked.
ONLY_IN_C = {"least", "most", "magnitude", "record_field"}


def c_code(file):
    return re.sub(r"/\*.*?\*/", "", clustering_sources(Config())[file], flags=re.DOTALL)


@pytest.mark.parametrize("file", TWINS)
def test_the_functions_are_the_same_and_in_the_same_order(file):
    defined = re.findall(r"^\w[\w *]*?(\w+)\([^;{]*\) \{", c_code(file), re.MULTILINE)
    in_c = [re.sub("^snn_(clustering_)?", "", name) for name in defined if name not in ONLY_IN_C]
    module = ast.parse(inspect.getsource(TWINS[file]))
    assert in_c == [node.name for node in module.body if isinstance(node, ast.FunctionDef)]


@pytest.mark.parametrize("file", TWINS)
def test_both_use_the_same_constants(file):
    # The C's public header has its own name for MAX_CUT_DEPTH, and the C shifts where the Python multiplies.
    shared = CONSTANTS.keys() - {"X", "Y", "MAX_CUT_DEPTH", "FRACTION_BITS"}
    in_python = {node.id for node in ast.walk(ast.parse(inspect.getsource(TWINS[file]))) if isinstance(node, ast.Name)}
    in_c = set(re.findall(r"\w+", c_code(file)))
    if file == "snn_private.h":  # the state's types are in the public header, whose names have a prefix
        in_c |= set(re.findall(r"SNN_(\w+)", c_code("snn_clustering.h")))
    assert in_c & shared == in_python & shared
