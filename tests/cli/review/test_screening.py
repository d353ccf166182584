import pytest
from textual.events import Paste

from localcal.cli.review import drawing
from localcal.cli.review.screening import Screening
from localcal.store import labels, reviewers
from tests import fakes
from tests.cli.review.driving import drive


@pytest.fixture
def fresh(make_project, fake):
    return make_project(fakes.rows(0, 0, 12))


def at(project, script, size=(80, 24), name="", **options):
    with project.review(name, student=False, **options) as session:
        app = Screening(session)
        drive(app, lambda press: script(press, app), size)
    return [
        (one.label, one.picked, one.reason, one.note) for one in reversed(reviewers.history(project.db, name))
    ]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_single_keys_decide_and_everything_fits(fresh, size):
    async def script(press, app):
        screen = await press()
        first = app.session.current.card
        for part in (first.title[:20], "It used animals", "12 unread", "95% recall", "z undo", "q quit"):
            assert part in screen
        screen = await press("i", "e", "U", "2", "3", "x", "9")
        assert "1 included  3 excluded  1 unsure  7 unread" in screen
        assert "1 found in 5 ranked" in screen and "█████" in screen

    assert at(fresh, script, size) == [
        ("include", "ranked", "", ""),
        ("exclude", "ranked", "", ""),
        ("unsure", "ranked", "", ""),
        ("exclude", "ranked", "Not met: It is a trial", ""),
        ("exclude", "ranked", "It used animals", ""),
    ]


def test_typed_words_are_never_taken_for_decisions(fresh):
    async def script(press, app):
        await press("n", ["i e u quiz 11"], "backspace", "enter", "i", "r", ["too early"], "enter")
        await press(
            "r", "down", "enter", "r", "4", "enter", "r", ["anim"], "down", "enter", "r", "e", "escape"
        )
        app.post_message(Paste("iii"))
        await press("n")
        app.post_message(Paste("two\nlines"))
        await press("enter", "u")

    assert [one[2:] for one in at(fresh, script)] == [
        ("", "i e u quiz 1"),
        ("too early", ""),
        ("Not met: It is a trial", ""),
        ("too early", ""),
        ("It used animals", ""),
        ("", "two lines"),
    ]


def test_search_history_and_undo(fresh):
    async def script(press, app):
        first = app.session.current.card
        assert "nothing to undo" in await press("z")
        assert "No record has" in await press("/", ["zebra"], "enter")
        screen = await press("e", "e", "z")
        assert "Undid your exclude" in screen and "11 unread" in screen
        turn = app.session.current.card
        other = min({1, 2, 3} - {first.id, turn.id})
        assert "Looked up" in await press("/", [f"src-{other}"], "enter", "enter")
        assert turn.title[:20] in await press("i")
        assert "Decided: exclude" in await press("h", "down", "enter")
        assert turn.title[:20] in await press("escape")
        assert "2 included  0 excluded" in await press("h", [first.title], "enter", "i")

    assert [one[:2] for one in at(fresh, script)] == [
        ("exclude", "ranked"),
        ("include", "known"),
        ("include", "ranked"),
    ]


def test_the_model_is_hidden_until_asked_for_on_each_record(fresh):
    async def script(press, app):
        before = await press()
        assert "has not read" in await press("m")
        fresh.run()
        assert await press("m") == before
        screen = await press("m")
        assert "Model, overall:" in screen and "Predicts" in screen and "1 [yes " in screen
        assert "Model, overall:" not in await press("i")

    at(fresh, script)


def test_a_long_abstract_scrolls_and_the_next_starts_at_the_top(make_project, fake):
    rows = [
        {"title": f"Study of {name}", "abstract": f"{name} " * 900 + "THE END"} for name in ("gout", "flu")
    ]

    async def script(press, app):
        assert "END" not in await press()
        screen = await press(*["space"] * 9)
        assert "END" in screen and "Study of" not in screen
        assert "Study of" in (await press("e")).splitlines()[1]
        assert "Include if" not in await press("c")
        assert "Every record has a decision" in await press("e", "i", "r", "n", "m")

    assert len(at(make_project(rows), script)) == 2


def test_markup_and_escapes_in_any_text_stay_text(make_project, fake):
    nasty = "[b]x[/i] [@click=app.quit]$y \x1b[2J\x9b\u202e"
    project = make_project(
        [{"title": f"{nasty} {name}", "abstract": nasty, "authors": nasty} for name in "ab"]
    )
    labels.decide(project.db, 1, "unsure", picked="known", reviewer="[red]A", note=nasty)

    async def script(press, app):
        for keys in ([], ["r", ["[/b]"]], ["enter"], ["h"], ["escape", "/", ["click"], "enter"], ["enter"]):
            screen = await press(*keys)
            assert "[b]x[/i]" in screen and not {*screen} & {"\x1b", "\x9b", "\u202e"}

    assert at(project, script, name="[red]A")[-1][2] == "[/b]"


def test_a_full_disk_is_reported_and_the_record_stays(fresh):
    async def script(press, app):
        title = app.session.current.card.title[:20]
        fresh.db.execute("PRAGMA query_only = ON")
        screen = await press("i")
        assert "database cannot be" in screen and title in screen and "12 unread" in screen
        fresh.db.execute("PRAGMA query_only = OFF")
        await press("i")

    assert len(at(fresh, script)) == 1


def test_keys_pressed_again_during_a_stall_decide_nothing(fresh):
    async def script(press, app):
        app.stall = -1
        await press("e", "e", "i")
        app.stall = float("inf")
        assert "was ignored" in await press()
        await press("u")

    assert [one[0] for one in at(fresh, script)] == ["exclude", "unsure"]


def test_quitting_warns_of_a_note_that_would_be_lost(fresh):
    async def script(press, app):
        assert "Exclude, with that criterion" in await press("?")
        assert "Press q again" in await press("escape", "n", ["hm"], "enter", "q")
        await press("q", "i")
        assert app.return_code == 0

    assert at(fresh, script) == []


def test_the_conflict_queue_shows_both_sides(fresh):
    labels.decide(fresh.db, 4, "include", picked="ranked", reviewer="A")
    labels.decide(fresh.db, 4, "exclude", picked="ranked", reviewer="B", reason="mice")

    async def script(press, app):
        screen = await press()
        assert "Conflicts, 1 left" in screen and "A: include" in screen and "B: exclude (mice)" in screen
        assert "No conflict is left" in await press("e")

    assert at(fresh, script, mode="conflicts") == [("exclude", "ranked", "mice", "")]


def test_the_curve_rises_with_each_include():
    ranked = ["include", "exclude", "include", "unsure"]
    assert drawing.curve(ranked, 10, 1).plain == "▄▄██\n2 found in 4 ranked"
    assert drawing.curve(ranked * 50, 4, 2).plain.splitlines()[:2] == ["  ▄█", "▄███"]
