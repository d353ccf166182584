from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.documents import Document
from localcal.tasks.statements import statements, title


def listed(*pages):
    return [(one.side, one.text, one.page) for one in statements(Document(pages, True)) if one.in_section]


def test_a_pdfs_wrapped_lines_are_joined_past_its_running_heads():
    assert listed(
        "A protocol, page 1\nBackground\nFalls matter.\n3.1 Inclusion criteria\n• Adults\n"
        "• Trials that compare an exercise programme with usual care, and report\n1",
        "A protocol, page 2\nFES-I scores\nExclusion criteria\n• Pilot studies\nSearch strategy\nWe will search.\n2",
    ) == [
        ("include", "Adults", 1),
        ("include", "Trials that compare an exercise programme with usual care, and report FES-I scores", 1),
        ("exclude", "Pilot studies", 2),
    ]


def test_a_tables_columns_name_the_lists():
    table = (
        "| | Inclusion | Exclusion |\n|---|---|---|\n| People | Adults | Children |\n| Design | Trials | |"
    )
    assert [row[:2] for row in listed(table)] == [
        ("include", "Adults"),
        ("exclude", "Children"),
        ("include", "Trials"),
    ]


def test_a_sentence_can_announce_a_list():
    text = "Eligibility criteria\nStudies will be excluded if they:\n- use animals\nOther points follow.\n- Adults"
    assert [row[:2] for row in listed(text)][1::2] == [("exclude", "use animals"), (None, "Adults")]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"\n\n|#-*:.\t", "1. ", "- ", "Inclusion criteria", "excluded", "Adults", "**"])
    )
)
def test_any_layout_gives_statements_with_words(parts):
    document = Document(("".join(parts),))
    title(document)
    for one in statements(document):
        assert any(map(str.isalnum, one.text))
        filed = one.filed("include")
        assert all(text in one.text for text in [*filed.include, *filed.exclude, *filed.notes])
