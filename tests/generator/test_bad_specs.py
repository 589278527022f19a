"""Specs that slip in letter case, take a name that is in use, or pass a limit."""

import pytest

from support.specs import SPEC, Folder

GENERAL = "general: {launch_bounds: 64}"
LAST_ROW = "    - {kernel: general}\n"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def each(cases):
    return pytest.mark.parametrize(("edits", "message"), cases.values(), ids=list(cases))


def dim_called(name):
    return {"m, n": f"m, {name}", "{n:": f"{{{name}:", "n <=": f"{name} <="}


def with_dims(count):
    """Inputs with the dims d0, d1 and so on."""
    more = "".join(f'  v{n}: {{type: "in T[d{n}]", doc: V.}}\n' for n in range(count))
    return {"limits:": f"{more}limits:"}


def for_dims(count, value):
    return ", ".join(f"d{n}: {value}" for n in range(count))


@each(
    {
        "key": ({"dtypes": "DTYPES"}, "did you mean 'dtypes'?"),
        "row's key": ({"{kernel": "{KERNEL"}, "is 'KERNEL' meant"),
        "dim": ({"- {n:": "- {N:"}, "did you mean 'n'?"),
        "dtype": ({"float32": "Float32"}, "did you mean 'float32'?"),
        "element": ({"inout T": "inout t"}, "did you mean 'T'?"),
        "letter": ({"[L, R]": "[l, r]"}, "use one capital"),
        "name": ({"name: scale": "name: Scale"}, "lower-case"),
    }
)
def test_other_letter_case(folder, edits, message):
    folder.write(edits)
    assert message in folder.complaint()


@each(
    {
        "repeated with a space": ({"  x: ": '  "a ": '}, ":10: 'a' is repeated"),
        "repeated in a row": ({"block: 32": "block: 32, block: 64"}, "'block' is repeated"),
        "invisible character": ({"dtypes": "\u200bdtypes"}, r"unknown key '\u200bdtypes'"),
        "terminal escape": ({"doc: S": '"\\e[2J": 1\n"\\e[2J": S'}, r"'\x1b[2J' is repeated"),
        "merge": ({GENERAL: "general: {<<: {launch_bounds: 64}}"}, "unknown key '<<'"),
        "tag": ({"doc: Scales": "doc: !include"}, "the YAML tag !include"),
        "no size is left": ({'"n <= 99"': '"n <= 2", "3 <= n"'}, ":11: no n keeps to all"),
    }
)
def test_keys_and_values(folder, edits, message):
    folder.write(edits)
    assert message in folder.complaint()


@pytest.mark.parametrize(
    "path", ["../scale.hpp", "/scale.hpp", r"a\scale.hpp", "my scale.hpp", r'"a.hpp\n#b.hpp"']
)
def test_header_path(folder, path):
    folder.write({"scale.hpp": path})
    assert "is not a header's path" in folder.complaint()


def test_misspelt_header(folder):
    folder.write({"scale.hpp": "SCALES.hpp"})
    assert "did you mean 'scale.hpp'?" in folder.complaint()


@pytest.mark.parametrize(
    ("name", "message"), [("scale.hip", "replace a generated kernel"), ("a" * 999, "there is no")]
)
def test_included_file(folder, name, message):
    (folder.specs / "scale.hip").touch()
    folder.header.write_text(f'#include "{name}"\n')
    assert message in folder.complaint()


@each(
    {
        "Python keyword": ({"  x:": "  lambda:"}, "'lambda' is reserved"),
        "C++ keyword": ({"  side:": "  signed:"}, "'signed' is reserved"),
        "generated name": (dim_called("t"), "'t' is reserved"),
        "compiler's macro": ({"  x:": "  unix:"}, ":10: this makes the C++ name unix"),
        "macro in capitals": (dim_called("null"), "name NULL"),
        "constant in capitals": (dim_called("dynamic"), "name DYNAMIC"),
        "our macro": (dim_called("manymat_fn"), "name MANYMAT_FN"),
        "joined keyword": ({"name: scale": "name: thread", "general": "local"}, "thread_local"),
        "joined type": ({"name: scale": "name: cpu", "general": "schedule"}, "device library"),
        "two kernels": ({"general": "small_"}, "name ScaleSmall"),
        "kernel and arguments": ({"general": "args_"}, "name ScaleArgs"),
        "C parameter": ({"  a:": "  eof:", "kernels:": "c: {follows: rocblas}\nkernels:"}, "EOF"),
        "DIM and bound": (
            dim_called("most_m")
            | {"pad: bound": "up_to: [m]", "kernel: small": "m: 1, kernel: small"},
            "name MOST_M",
        ),
    }
)
def test_name_in_use(folder, edits, message):
    folder.write(edits)
    assert message in folder.complaint()


def test_library_type_counts_only_if_it_is_included(folder):
    folder.write({"name: scale": "name: jacobi", "general": "svd"})
    assert folder.complaint() == ""
    folder.header.write_text("#include <manymat/device.hpp>\n")
    assert "JacobiSvd, which is taken by the device library" in folder.complaint()


@pytest.mark.parametrize(
    ("name", "message"),
    [("Scale", "lower-case"), ("scale_", "ScaleArgs, which is taken by scale.yaml")],
)
def test_two_specs_with_like_names(folder, name, message):
    (folder.specs / "twin.yaml").write_text(SPEC.replace("name: scale", f"name: {name}"))
    assert message in folder.complaint()


BOMB = "b0: &b0 [x]\n" + "".join(f"b{n + 1}: &b{n + 1} [{f'*b{n}, ' * 9}]\n" for n in range(30))
FULL_ROWS = "".join(f"    - {{m: {m}, n: 1..256, kernel: small}}\n" for m in range(129))


@each(
    {
        "file": ({"Scales": "x" * 256 * 1024}, "over 256 KiB"),
        "alias bomb": ({"format: 1\n": BOMB}, ":2: YAML aliases"),
        "nesting": ({"Scales": "[" * 100_000}, "nested over 16 deep"),
        "power": ({"1..4}": "1..10^9}"}, "is not a range"),
        "DIM": ({"1..4}": "1..1000000000}"}, "within 1..256"),
        "size": ({"1..4,": "1..99999999999,"}, "too large a size"),
        "axis": ({"T[m, n]": "T[m, 99999999999]"}, "too large a size"),
        "digits": ({"1..4,": f"1..{'9' * 5000},"}, "over 256 characters"),
        "count": ({"block: 32": f"block: {'9' * 5000}"}, "block cannot be"),
        "escape": ({"Scales a matrix.": r'"\UFFFFFFFF"'}, ":3: not valid YAML"),
        "directive": ({"format": f"%YAML 1.{'9' * 5000}\n---\nformat"}, "YAML"),
        "terms": ({"min(m, n)": f"min({'m,' * 16}n)"}, "at most 16"),
        "operands": (with_dims(63), "at most 64"),
        "buckets": (
            {"kernels:": f"buckets: {{cpu: {{small: {[1] * 257}}}}}\nkernels:"},
            "most 256",
        ),
        "rows": ({LAST_ROW: LAST_ROW * 257}, "over 256 rows"),
        "regions": (
            with_dims(40) | {"- {n: 1..4,": f"- {{n: 1..4, {for_dims(40, '1..')},"},
            "over 100000 regions",
        ),
        "special sizes": (
            with_dims(40) | {"pad: bound": f"special: {{{for_dims(40, 1)}}}"},
            "over 32768 instances",
        ),
        "instances": ({"1..4}": "1..256}", LAST_ROW: FULL_ROWS + LAST_ROW}, "over 32768 instances"),
    }
)
def test_limit(folder, edits, message):
    folder.write(edits)
    complaint = folder.complaint()
    assert message in complaint
    assert len(complaint) < 1000


def test_oversized_header(folder):
    folder.header.write_bytes(b" " * (4 * 1024 * 1024 + 1))
    assert "scale.hpp:1: the file is over 4096 KiB" in folder.complaint()


def test_workspace_is_borrowed_but_not_in_a_circle(folder):
    lender = SPEC.replace("name: scale", "name: lender")
    own = 'general: {launch_bounds: 64, workspace: {first: "T[n]", second: "T[m]"}}'
    borrowed = 'general: {launch_bounds: 64, workspace_of: lender, workspace: {first: "T[m, n]"}}'
    folder.write({GENERAL: borrowed})
    (folder.specs / "lender.yaml").write_text(
        lender.replace(GENERAL, borrowed.replace("lender", "scale"))
    )
    assert "has a kernel 'general' that could lend workspace" in folder.complaint()

    (folder.specs / "lender.yaml").write_text(lender.replace(GENERAL, own))
    found = folder.generated()
    folder.write({GENERAL: own.replace("T[n]", "T[m, n]")})
    assert found == folder.generated()
