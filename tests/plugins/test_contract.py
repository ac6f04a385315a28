import itertools
import os
import re
import warnings
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest

import fz
from fz.plugin.registry import registry
from fz.testing import check_method, contract_faults

CALLS = itertools.count()
DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("method", fz.methods(), ids=lambda method: method.name)
def test_every_installed_method_keeps_the_contract(method):
    check_method(method)


def test_every_plugin_of_fz_loads_and_explains_its_methods():
    assert entry_points(group="fz") and not registry().problems
    own = [method for method in fz.methods() if registry().origin(method).startswith("fz-forensics")]
    assert own and all(method.summary and method.looks_for and method.limits for method in own)


def nothing(*_):
    return fz.Detection("not-found")


def scribbles(image, *_):
    image.pixels[0, 0] = 1


def scribbles_past_numpy(image, *_):
    image.pixels.flags.writeable = True
    image.pixels[0, 0] += 1
    return nothing()


@pytest.mark.parametrize(
    ("rule", "run", "media"),
    [
        ("valid", lambda image, *_: image.grey[8, 8] and nothing(), "image"),
        ("valid", lambda *_: np.zeros((3, 3), bool), "image"),
        ("valid", lambda video, *_: list(video)[1] and nothing(), "video"),
        ("repeatable", lambda *_: fz.Detection("not-found", 1 / (1 + next(CALLS))), "image"),
        ("repeatable", lambda _, __, runtime: fz.Detection("not-found", 1 / runtime.threads), "image"),
        ("harmless", scribbles, "image"),
        ("harmless", scribbles_past_numpy, "image"),
        ("silent", lambda *_: nothing(print("hello")), "image"),
        ("silent", lambda *_: nothing(os.write(2, b"hello")), "image"),
        ("silent", lambda *_: nothing(warnings.warn("hello", stacklevel=1)), "image"),
    ],
)
def test_each_fault_is_caught_under_its_rule(rule, run, media):
    method = fz.Method("faulty", run, media=media)
    assert [name for name, faults in contract_faults(method).items() if faults] == [rule]
    with pytest.raises(AssertionError, match=rule):
        check_method(method)


@pytest.mark.parametrize(
    "code", re.findall("```python\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL), ids=len
)
def test_the_tutorials_detectors_keep_the_contract(code):
    module = {}
    exec(code, module)
    check_method(module["fz_methods"]()[0])


def test_the_reference_names_the_whole_api():
    named = set(re.findall(r"`(\w+)", (DOCS / "api.md").read_text()))
    assert {*fz.__all__, *fz.testing.__all__} - named == set()
