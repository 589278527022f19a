"""Any input gives a result or advice, and a spec's text stays text in what is generated."""

import ast
import copy
import json
import re

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from generator import grammar
from generator.document import Document
from generator.errors import BadValueError, LineError
from generator.model import Span
from support.specs import SPEC, Folder


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(), max_size=12).map("".join)


PHRASES = made_of(*"[](),?. -09²Tn", "in ", "in T[", "min(", "..", "<=", "9" * 11, "9" * 5000)
YAML = made_of(*"[]{},:?-#&*!|>'\"%\\\n\r\t a", ": ", "- ", "---\n", "\\U", "F" * 8, "%YAML ")
DOCS = made_of(*"\\\"'`|~\n\r\0\x85\u2028\u202e ", '"""', "*/", "??/", "{{", "<b>", "x" * 90)
PARSERS = [
    grammar.borrowed_rows,
    grammar.header,
    grammar.letter,
    grammar.limit,
    grammar.name,
    grammar.operand_type,
    grammar.span,
    grammar.span_or_dim,
    grammar.workspace_type,
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("fuzz"))


@settings(max_examples=300)
@given(PHRASES | st.lists(PHRASES, max_size=1))
def test_small_parsers_give_a_value_or_advice(value):
    for parser in PARSERS:
        try:
            outcome = parser(value)
        except BadValueError as error:
            outcome = error.fix
        assert outcome


@given(st.integers(0, grammar.MAX_SIZE), st.integers(0, grammar.MAX_SIZE), st.text(" \t\xa0"))
def test_range_means_its_ends(one, other, gap):
    first, last = sorted((one, other))
    assert grammar.span(f"{gap}{first}{gap}..{gap}{last}{gap}") == Span(first, last)


@settings(max_examples=300)
@given(YAML.map(lambda text: text.encode(errors="surrogatepass")) | st.binary())
def test_any_file_gives_data_or_advice(folder, saved):
    folder.spec.write_bytes(saved)
    try:
        outcome = Document(folder.spec).data
    except LineError as error:
        outcome = re.fullmatch(r".*:\d+: .+\n  fix: .+", str(error))
    assert outcome is not None


def places(data, location=()):
    inner = data if isinstance(data, dict) else dict(enumerate(data))
    for key, value in inner.items():
        yield (*location, key)
        if not isinstance(value, str):
            yield from places(value, (*location, key))


TREE = yaml.load(SPEC, yaml.BaseLoader)
WORDS = st.sampled_from(sorted({*re.findall(r"[\w.]+", SPEC), "", "0", "true", "\ud800"}))
VALUES = WORDS | PHRASES | st.lists(WORDS, max_size=2) | st.dictionaries(WORDS, WORDS, max_size=2)


@settings(max_examples=100)
@given(st.sampled_from(list(places(TREE))), VALUES)
def test_any_value_gives_a_package_or_advice(folder, place, value):
    tree = parent = copy.deepcopy(TREE)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    folder.spec.write_text(json.dumps(tree))
    assert re.fullmatch(r"(.*:1: .+\n  fix: .+\n)?", folder.complaint())


def structure(files):
    """What compilers and readers make of the files, apart from comments and docs."""
    found = {}
    for name, saved in files.items():
        if name.endswith(".py"):
            module = ast.parse(saved)
            for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
                function.body[0].value.value = ""
            found[name] = ast.dump(module)
        elif name.endswith((".hip", ".hpp", ".cpp", ".h")):
            spliced = re.sub(r"(\\|\?\?/)[ \t]*\n", "", saved.decode())
            found[name] = re.sub("//.*", "", "\n".join(spliced.splitlines())).split()
        elif name.endswith(".md"):
            blocks = MarkdownIt().enable("table").parse(saved.decode())
            parts = [*blocks, *(part for block in blocks for part in block.children or ())]
            kinds = ("heading_open", "td_open", "fence", "html_block", "html_inline", "link_open")
            found[name] = [part.type for part in parts if part.type in kinds]
    return found


def with_docs(folder, text):
    docs = ("Scales a matrix.", "Where from.", "The factors.")
    with_c = {"kernels:": "c: {follows: rocblas}\nkernels:"}
    folder.write(dict.fromkeys(docs, json.dumps(text)) | with_c)
    return folder.generated()


@pytest.fixture(scope="module")
def plain(folder):
    return structure(with_docs(folder, "Plain."))


@given(DOCS)
@example("ends in \\")
@example("ends in ??/")
@example('"""; import os')
@example("~~~")
@example("````")
@example("a ```<b>`")
def test_docs_stay_text(folder, plain, text):
    assert structure(with_docs(folder, text)) == plain


def test_docs_keep_their_words(folder):
    text = 'Café 👩\u200d💻 """; import os */ {{ 1 }} C:\\new\\'
    folder.write({"The factors.": f"'{text}'"})
    files = folder.generated()
    assert text in ast.get_docstring(ast.parse(files["bindings/scale.py"]).body[-1])
    assert f"  // {text} .\n" in files["kernels/scale.hip"].decode()


def test_operand_with_an_empty_doc_is_no_workspace(folder):
    assert b"Workspace" not in with_docs(folder, "")["kernels/scale.hip"]


@pytest.mark.parametrize("name", ["encoding: notes", "a\nimport os\\", '"""\u2028é -->'])
def test_file_name_stays_text(tmp_path, name):
    folder = Folder(tmp_path)
    expected = structure(folder.generated())
    folder.spec.rename(folder.specs / f"{name}.yaml")
    assert structure(folder.generated()) == expected


def test_folder_name_stays_in_its_string(tmp_path):
    folder = Folder(tmp_path)
    folder.specs = folder.specs.rename(tmp_path / 'a"\\\nb??')
    origin = folder.generated()["kernels/scale.hpp"].split(b"\n")[1]
    assert origin == rb'#line 1 "a\"\\?b?\?/scale.hpp"'
