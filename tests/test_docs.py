"""The manual's links, commands and examples are true."""

import re
import shlex
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from localcal import Project
from scripts import reference
from tests import fakes
from tests.manual import DOCS, ROOT, fences, tokens

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def anchors(page):
    """As GitHub makes them."""
    titles = (title.content for start, title in pairwise(tokens(page)) if start.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [link for link in map(urlsplit, filter(None, targets)) if not link.scheme]


def options(command):
    return {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}


def calls(page):
    """The words after `localcal` in each command. In prose, a command with options may go without that name."""
    for token in tokens(page):
        if token.type == "fence" and token.info in ("", "sh"):
            lines = token.content.splitlines()
        elif token.type == "code_inline":
            first = token.content.partition(" ")[0]
            bare = first in reference.PROGRAM.commands and " --" in token.content
            lines = ["localcal " * bare + token.content]
        else:
            continue
        for line in lines:
            for rest in re.findall(r"(?:^|&& |bin/)localcal ([^&>#']*)", line):
                yield shlex.split(rest)


def unknown(words):
    """The first word that should name a command or an option, and does not."""
    command, words = reference.PROGRAM, iter(words)
    for word in words:
        if word.startswith("-"):
            if word not in options(command):
                return word
            if word == "-C":
                next(words)
        elif hasattr(command, "commands") and word.islower():
            if word not in command.commands:
                return word
            command = command.commands[word]
    return None


@each_page
def test_every_link_and_anchor_resolves(page):
    for link in links(page):
        target = page.parent / unquote(link.path) if link.path else page
        assert target.exists(), link.geturl()
        assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.path for link in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


@each_page
def test_every_command_and_option_exists(page):
    assert [(words, unknown(words)) for words in calls(page) if unknown(words)] == []


@each_page
def test_an_option_that_stands_alone_belongs_to_a_command_or_a_script(page):
    known = {name for _, command in reference.leaves() for name in options(command)}
    for script in (ROOT / "scripts").rglob("*.py"):
        known.update(re.findall(r'"(--[a-z-]+)"', script.read_text(encoding="utf-8")))
    spans = (token.content for token in tokens(page) if token.type == "code_inline")
    shown = {name for span in spans if span.startswith("--") for name in re.findall(r"--[a-z][a-z-]*", span)}
    assert shown <= known


@each_page
def test_every_script_and_test_that_is_named_exists(page):
    paths = re.findall(r"(?<![\w/])(?:scripts|tests)/[\w/]+(?:\.py)?", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_a_wrong_command_or_option_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "`localcal sample pick` and `run --limt 3`\n\n```sh\nlocalcal -C x status && localcal run --all  # --no\n```"
    )
    assert list(map(unknown, calls(page))) == ["pick", "--limt", None, "--all"]


def test_the_code_that_the_paper_page_names_exists():
    spans = (token.content for token in tokens(DOCS / "paper.md") if token.type == "code_inline")
    paths = [span for span in spans if re.fullmatch(r"[\w/]+(\.py|/)", span) and span != "localcal/"]
    assert paths and [path for path in paths if not (ROOT / "localcal" / path).exists()] == []


def test_the_python_page_runs(tmp_path, monkeypatch, fake):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "criteria.txt").write_text(fakes.CRITERIA)
    fakes.write_csv(tmp_path / "records.csv", fakes.rows())
    studies = [{name: row[name] for name in ("id", "title", "abstract")} for row in fakes.rows(0, 0, 8)]
    fakes.write_csv(tmp_path / "studies.csv", studies)
    answers = {"input": lambda question: "public" if "public" in question else "exclude"}
    exec("".join(fences(DOCS / "python.md", "python")), answers)
    with Project.open("stroke") as project:
        assert project.status()["excluded"] > 36 and project.stopping().passes
    with Project.open("funders") as project:
        assert project.awaiting() == [] and project.split()["train"] == 2
