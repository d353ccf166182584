"""A review whose records carry markers, and a stand-in for a remote reflector's API."""

from contextlib import contextmanager

from tests import fakes, servers

PRIVATE, PUBLIC, REASON = "zq7private", "zq7public", "zq7reason"


def marked(marker, **options):
    """Each record has the marker at the start of its title, abstract and id, and a reviewer's reason."""
    return [
        {
            **row,
            **{name: f"{marker}{row['id'][4:]} {row[name]}" for name in ("id", "title", "abstract")},
            "reason": f"{REASON} seen with the other patient" if row["label"] == "exclude" else "",
        }
        for row in fakes.rows(**options)
    ]


def add_public(project, folder):
    rows = marked(PUBLIC, seed=1, first_id=500)
    project.import_files([fakes.write_csv(folder / "public.csv", rows)], public=True)


def completion(text):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return servers.Reply({"choices": [{"message": {"content": text}}], "usage": usage})


def helpful(request):
    """A new wording for each seed, in both of the forms that may be asked for."""
    seed = request.json["seed"]
    wording = f"Does {fakes.KEYWORDS[seed % 3]} apply, {'really ' * (seed % 50)}then?"
    return completion(f"<think>New question: Hm?</think>Sure.\n```\nNew question: {wording}\n```\nAny more?")


@contextmanager
def api(respond=helpful):
    with servers.stand_in(respond) as server:
        yield server
