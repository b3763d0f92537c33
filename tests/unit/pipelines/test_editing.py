import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from evofleet.pipelines.editing import regions
from evofleet.pipelines.editing.rebase import rebased
from evofleet.pipelines.editing.search_replace import EditFailed, blocks_in, edited
from evofleet.pipelines.editing.similarity import is_near_duplicate
from evofleet.pipelines.editing.text_kind import is_code

PROGRAM = "import a\n# EVOLVE-BLOCK-START\nx = 1\ny = 2\n# EVOLVE-BLOCK-END\nprint(x)\nx = 1"
TWO = "<!-- EVOLVE-BLOCK-START -->\na\n<!-- EVOLVE-BLOCK-END -->\nmid\n" * 2


def block(search, replacement):
    return "\n".join(
        filter(None, ["<<<<<<< SEARCH", search, "=======", replacement, ">>>>>>> REPLACE"])
    )


def after(text, *edits):
    return edited(text, blocks_in("\n\n".join(block(*edit) for edit in edits)))


@pytest.mark.parametrize(
    ("text", "edits", "result"),
    [
        ("Be brief. Be kind.", [("brief", "short")], "Be short. Be kind."),
        ("a\nb\nc", [("b", "")], "a\nc"),
        ("a\nb", [("", "c")], "a\nb\nc"),
        ("a\nb", [("a", "x"), ("x\nb", "y")], "y"),
        ("def f():\n    if a:\n        b", [("  if a:\n    b", "  c")], "def f():\n    c"),
        ("x = 10\nx = 1", [("x = 1", "x = 2")], "x = 10\nx = 2"),
        ("Title\n=======\nold", [("Title\n=======\nold", "new")], "new"),
        ("Title\nold", [("old", "Part\n=======\nnew")], "Title\nPart\n=======\nnew"),
        ("    a = 1\n    b = 2", [("a = 1\nb = 2", "a = 1\nb = 3")], "    a = 1\n    b = 3"),
        ("if a:\n  b", [("  if a:\n    b", "  if c:\n    d\n  e")], "if c:\n  d\ne"),
        ("min = 100\nn  = 10", [("n = 10", "n = 20")], "min = 100\nn = 20"),
        ("短く答えて", [("短く", "長く")], "長く答えて"),
        ("a\nb", [("b", "c\n=======")], "a\nc"),
        ("a\r\nb\r\nc", [("a\nb", "x")], "x\r\nc"),
        (PROGRAM, [("x = 1", "x = 3")], PROGRAM.replace("x = 1", "x = 3", 1)),
        (PROGRAM, [("", "z = 3")], PROGRAM.replace("y = 2", "y = 2\nz = 3")),
    ],
)
def test_edits_apply(text, edits, result):
    assert after(text, *edits) == result


@pytest.mark.parametrize(
    ("text", "edits", "reason"),
    [
        ("a b", [("a", "x"), ("c", "d")], "edit 2 searches for does not occur: 'c'"),
        ("a b a b", [("a", "x")], "occurs 2 times"),
        (PROGRAM, [("import a", "import b")], "outside the editable regions"),
        (PROGRAM, [("y = 2\n# EVOLVE-BLOCK-END", "y = 2")], "outside the editable regions"),
    ],
)
def test_an_edit_that_does_not_apply_says_why(text, edits, reason):
    with pytest.raises(EditFailed, match=reason):
        after(text, *edits)


def test_no_edit_applies_where_one_is_left_open():
    with pytest.raises(EditFailed, match="needs a line >>>>>>> REPLACE"):
        blocks_in(f"{block('a', 'b')}\n<<<<<<< SEARCH\nc\n=======\nd")


@given(*[st.text("ab \n")] * 4)
def test_an_edit_changes_only_what_it_finds(before, old, new, rest):
    assume(new.strip())
    assert after(f"{before}[{old}]{rest}", (f"[{old}]", new)) == before + new + rest


@pytest.mark.parametrize(
    "written",
    [
        "z = 9",
        "# EVOLVE-BLOCK-START\nz = 9\n# EVOLVE-BLOCK-END",
        "import os\n# EVOLVE-BLOCK-START\nz = 9\n# EVOLVE-BLOCK-END\nprint(100)",
        "import a\nz = 9\nprint(x)\nx = 1",
    ],
)
def test_only_the_marked_region_is_taken_from_a_new_text(written):
    assert regions.filled(PROGRAM, written) == PROGRAM.replace("x = 1\ny = 2", "z = 9")


@pytest.mark.parametrize("written", ["import jsonschema\nx", "  if (a) {\n  }", "if (a) {\n}"])
def test_a_region_that_starts_or_ends_like_its_frame_is_kept_whole(written):
    parent = "import json\n// EVOLVE-BLOCK-START\nold\n// EVOLVE-BLOCK-END\n}"
    assert regions.filled(parent, written) == parent.replace("old", written)


@pytest.mark.parametrize("line", ["# {} packing", "REM {}", "/* {}: f */", "-- {}\r"])
def test_a_marker_may_have_a_label_in_any_comment(line):
    assert regions.contents(f"{line.format(regions.START)}\na\n{line.format(regions.END)}") == [
        "a\n"
    ]


def test_each_of_several_regions_must_be_given():
    assert regions.contents(regions.filled(TWO, TWO.replace("\na\n", "\nb\n", 1))) == ["b\n", "a\n"]
    with pytest.raises(regions.MissingRegions, match="marks 0 editable regions, and must mark 2"):
        regions.filled(TWO, "b")


def test_a_marker_that_a_sentence_mentions_marks_nothing():
    assert not regions.spans("Edit from EVOLVE-BLOCK-START\nto EVOLVE-BLOCK-END only.")


@pytest.mark.parametrize(
    ("base", "edit", "onto", "result"),
    [
        ("a\nb\nc", "A\nb\nc", "a\nB\nc", "A\nB\nc"),
        ("One. Two.", "One. Two. Four.", "One. Two. Three.", "One. Two. Three. Four."),
        ("One.", "One. Two.", "Two. One.", "Two. One."),
        ("One.", "One. Two. Three.", "One. Two.", "One. Two. Three."),
        ("One. Two. Three.", "One. Three.", "Uno. Two. Three.", "Uno. Three."),
        ("a\nb", "first\na\nb", "a\nB", "first\na\nB"),
        ("a\nb\nc", "A\nB\nc", "A\nb\nC", "A\nB\nC"),
        ("a\nz", "a\nif y {\n}\nz", "a\nif x {\n}\nz", "a\nif x {\n}\nif y {\n}\nz"),
        ("def a:\n 1\ndef b:\n 2", "def a:\n 1\ndef b:\n 2\n 3", "def a:\n 1", None),
        (
            "x\n" * 5000 + "a\nb",
            "x\n" * 5000 + "A\nb",
            "x\n" * 5000 + "a\nB",
            "x\n" * 5000 + "A\nB",
        ),
        ("a\nb", "a\nx", "a\ny", None),
        ("Go.", "Go." + " A new rule." * 20, "Go. Another.", None),
        ("a\nb\nc", "a\nc", "a\nB\nc", None),
    ],
    ids=lambda text: repr(text)[-30:],
)
def test_an_edit_is_rebased_unless_it_conflicts(base, edit, onto, result):
    assert rebased(base, edit, onto) == result


@given(st.lists(st.sampled_from(["same", "ours", "theirs"]), min_size=1, max_size=6))
def test_changes_of_different_lines_all_survive_a_rebase(owners):
    def text(*sides):
        return "\n".join(f"{who * (who in sides)} line {n}" for n, who in enumerate(owners))

    assert rebased(text(), text("theirs"), text("ours")) == text("ours", "theirs")


LONG = " ".join(f"Route {a}{b} requests to desk {b}{a}." for a in "abcde" for b in "xyz")
CODE = "def f(x):\n" + "".join(f"    x = g{name}(x)\n" for name in "abcdefghijklmnopqrstuvwxyz")


@pytest.mark.parametrize(
    ("parent", "earlier", "child", "is_near"),
    [
        ("Go.", "Go. Be brief.", "go!\n- Please be **brief**", True),
        ("Go.", "Say yes or no.", "Say YES or NO.", False),
        ("Go.", "Split at ';' here.", "Split at ',' here.", False),
        ("Go.", f"{LONG} Else billing.", f"{LONG} Else shipping.", False),
        ("w: [0]", "w: [1, 2]", "w: [-1, 2]", False),
        ("^a$", "^a?b$", "^a.*b$", False),
        ("x", "x*2 * y", "x**2 - y", False),
        ("Go.", f"Please: {LONG}", f"Kindly: {LONG}", True),
        ("Go.", f"Do {LONG}", f"Do not {LONG}", False),
        ("Go.", f"{LONG} Use 5.", f"{LONG} Use 6.", False),
        (LONG, f"{LONG} Be brief.", f"{LONG} Be kind.", False),
        ("Say Billing.", "Say sales.", "Say billing.", False),
        ("Go.\n", "Other", "Go.", True),
        ("x = 1", CODE, CODE.replace("\n", " \n\n", 3), True),
        ("x = 1", CODE, CODE.replace("ga", "gb"), False),
    ],
)
def test_a_near_duplicate_differs_only_in_trifles(parent, earlier, child, is_near):
    assert is_near_duplicate(child, parent, [earlier]) is is_near


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (PROGRAM, True),
        ("    total = 0\n    return total", True),
        ("SELECT a\nFROM t\nWHERE b > 1", True),
        ("int f(int a) {\n  g(a);\n  return a;\n}", True),
        ("Answer the question.\nIf unsure, say so.", False),
        ("Write code like this:\n```\nx = 1\ny = 2\n```", False),
        ('{\n "a": "cards",\n "b": "loans"\n}', False),
        ("", False),
    ],
)
def test_code_is_told_from_prose(text, code):
    assert is_code(text) is code
