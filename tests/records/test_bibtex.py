import pytest

from localcal.core.errors import InputError


def test_latex_is_decoded_and_bare_signs_lose_nothing(desk):
    desk.add(
        r"""Exported today
@string{j = "A Journal"}
@Article{a, Title = {{M{\"u}ller's \textit{in vivo} caf\'{e} $\beta$ test}}, journal = j,
  abstract = {Fell 5% & cost $3 to $4, or 6\%; \unknown stays.}, author = {Author, A and
  Author, B}, doi = {10.1000/a\_b}}"""
    )
    assert desk.texts == [
        ("Müller's in vivo café β test", r"Fell 5% & cost $3 to $4, or 6%; \unknown stays.")
    ]
    (row,) = desk.exported()
    assert (row["journal"], row["authors"], row["doi"]) == (
        "A Journal",
        "Author, A; Author, B",
        "10.1000/a_b",
    )


def test_odd_keys_and_repeated_fields_lose_no_entry(desk):
    desk.add(
        '@article{a, title = {One}}\n@article{a, title = "Two"}\n@article{, title = {Three}}\n'
        "@ARTICLE{van der A2020,\ntitle = {Four}, note = {x}, note = {y}, publication type = {z},}\n"
        "@article{\ntitle = {Five},\nyear = {2020}\n}"
    )
    assert [title for title, _ in desk.texts] == ["One", "Two", "Three", "Four", "Five"]


def test_a_broken_entry_is_named(desk):
    with pytest.raises(InputError, match="line 2"):
        desk.add("@article{a, title = {One}}\n@article{b, title = {Two\n@article{c, title = {Three}}")
