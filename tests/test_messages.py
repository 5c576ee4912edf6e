"""Every message is in the one catalogue, with the same fields."""

import ast
import re
from pathlib import Path
from string import Formatter

import jinja2
import pytest

import gamkit
from gamkit.messages import catalogue, msg

PACKAGE = Path(gamkit.__file__).parent
CALLS = [
    node
    for path in PACKAGE.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "msg"
]


def fields(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


def test_every_template_is_a_literal_whose_fields_are_given():
    for call in CALLS:
        assert isinstance(call.args[0], ast.Constant), ast.unparse(call)
        given = {keyword.arg for keyword in call.keywords}
        assert None in given or {name for name, _ in fields(call.args[0].value)} <= given, ast.unparse(call)


def test_the_catalogue_has_every_message_and_no_others():
    pages = [
        jinja2.Environment().parse(path.read_text(encoding="utf-8"))
        for path in PACKAGE.glob("web/templates/*")
    ]
    calls = [
        call
        for page in pages
        for call in page.find_all(jinja2.nodes.Call)
        if getattr(call.node, "name", "") == "msg"
    ]
    assert set(catalogue("zh")) == {call.args[0].value for call in CALLS + calls}


def test_translations_keep_their_fields_and_are_chinese():
    for english, chinese in catalogue("zh").items():
        assert fields(chinese) == fields(english), english
        if len(re.findall(r"\b[a-z]{3,}\b", re.sub(r"{.*?}", "", english))) > 2:
            assert re.search(r"[\u4e00-\u9fff]", chinese), english


@pytest.mark.parametrize(("lang", "expected"), [("en", "one of {a}, %s"), ("zh", "以下之一：{a}、%s")])
def test_values_are_never_read_as_templates(lang, expected):
    assert msg("one of {choices}", choices=["{a}", "%s"]).render(lang) == expected
