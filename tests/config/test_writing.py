import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from actsim.config.reading import read_document
from actsim.config.writing import to_yaml

LOOKALIKES = ["no", "On", "NaN", "Infinity", "~", "<<", "=", "1e3", "010", "1:30", "2024-01-02", "0,5", "a:b", "“a”"]
TEXTS = st.text() | st.text("ab1e .-:#,[{(*\n\t\u00a0\u2028\x85'\"\\") | st.sampled_from(LOOKALIKES)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(TEXTS, VALUES, max_size=4))
@example({text: [text, {text: text}] for text in LOOKALIKES})
@example({"k" * 2000: {"k" * 2000: [1e-7, 1e22, 5e-324, -0.0, 0.1 + 0.2]}, "table": [[0.1] * 100] * 2})
def test_both_readers_get_back_the_very_same_tree(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    text = to_yaml(tree)
    path.write_text(text, encoding="utf-8")
    document = read_document(path)
    assert not document.problems
    assert repr(document.tree) == repr(yaml.safe_load(text)) == repr(tree)


def test_layout():
    tree = {"z": {"delay": "25 ms", "A": [[0, 1], [-2.5, 1e-5]]}, "links": [{"b": 1, "a": None}], "none": {}}
    assert to_yaml(tree).splitlines() == [
        "z:",
        "  delay: 25 ms",
        "  A:",
        "    - [0, 1]",
        "    - [-2.5, 1.0e-05]",
        "links:",
        "  - b: 1",
        "    a: null",
        "none: {}",
    ]


def test_long_lists_are_wrapped():
    tree = {"value": [index / 7 for index in range(2000)]}
    text = to_yaml(tree)
    assert max(map(len, text.splitlines())) <= 120
    assert yaml.safe_load(text) == tree
