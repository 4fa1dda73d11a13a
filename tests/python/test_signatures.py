"""The methods' signatures are written by hand, and must say what the definitions in `api` say."""

import inspect
from typing import get_args

import jedi
import pytest

from api.questions import QUESTIONS
from api.values import fields
from crawler.settings import CrawlSettings
from graphbuild.export import FORMATS
from graphbuild.settings import BuildSettings
from yongyai import Workspace


def parameters(name):
    _, *others = inspect.signature(getattr(Workspace, name)).parameters.values()
    return {parameter.name: parameter for parameter in others}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_query_has_its_parameters_defaults_and_row_types(name):
    question, found = QUESTIONS[name], parameters(name)
    defined = inspect.signature(question.parameters).parameters
    expected = {name: parameter.default for name, parameter in defined.items() if name != "cursor"}
    assert {name: parameter.default for name, parameter in found.items()} == expected | {"limit": None}
    (row,) = get_args(inspect.signature(getattr(Workspace, name)).return_annotation)
    assert (get_args(row) or (row,)) == question.kinds


@pytest.mark.parametrize(
    ("name", "first", "section"), [("crawl", "seeds", CrawlSettings), ("build", "inputs", BuildSettings)]
)
def test_each_setting_is_a_parameter_that_help_explains(name, first, section):
    found = parameters(name)
    assert list(found) == [first, *fields(section), "config"]
    for setting in fields(section):
        assert found[setting].default is None
        assert f"\n{setting}: " in getattr(Workspace, name).__doc__


def test_the_choices_are_those_of_the_command_line():
    assert set(get_args(parameters("export")["format"].annotation)) == set(FORMATS)
    scopes = get_args(get_args(parameters("crawl")["scope"].annotation)[0])
    assert set(scopes) == set(fields(CrawlSettings)["scope"].type.values)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("crawl(max_pa", "max_pages="), ("backlinks(exte", "external="), ("back", "backlinks")],
)
def test_completion_finds_them_in_the_source(typed, offered):
    script = jedi.Script(
        f"import yongyai\nyongyai.Workspace().{typed}", environment=jedi.InterpreterEnvironment()
    )
    assert offered in [completion.name for completion in script.complete()]
