import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from bnnexp.report.prose import Prose
from bnnexp.report.words import cells_of

TEMPLATE = """
{% macro twice(word) %}
{{ word }} and
{{ word }}{% endmacro %}

# answer
It is {{ name }},
{{ "" }}
at {{ 0.123 | as(".1%") }}.
{% if false %}

Left out.
{% endif %}

| name | depth |
{% for depth in (1, 20) %}
| {{ name }} | {{ depth }} |
{% endfor %}

# shared
It says {{ twice("so") }}.

# a_figure
## title
Of {{ "meanfield" | method }}
## see
{% include "shared" %}

Then more.
"""


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    (file := tmp_path_factory.mktemp("prose") / "prose.md").write_text(TEMPLATE)
    return Prose("bnnexp.report", str(file))


def test_a_section_gives_paragraphs_and_tables(prose):
    assert prose.paragraphs("answer", name="a") == [
        "It is a, at 12.3%.",
        "| name | depth |\n| ---- | ----- |\n| a    | 1     |\n| a    | 20    |",
    ]


def test_a_caption_has_its_parts(prose):
    captioned = prose.figure("a_figure", Figure(), ["table"])
    assert (captioned.title, captioned.paper) == ("Of mean-field", "")
    assert captioned.see == "It says so and so. Then more."


@given(
    st.lists(st.sampled_from(["a", " ", "\n", "|", "\\", "&amp;", "<b>", "{{ 1 }}", "# x", "¶", "\u2028"]))
)
def test_the_users_text_stays_text(prose, parts):
    name = f"a{''.join(parts)}z"
    paragraph, table = prose.paragraphs("answer", name=name)
    assert paragraph == f"It is {name}, at 12.3%." and cells_of(paragraph) == []
    assert cells_of(table) == [["name", "depth"], *([" ".join(name.split()), n] for n in ("1", "20"))]
