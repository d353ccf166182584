"""A project's report as plain words."""

import html
import re


def words(project, **options):
    page = project.report(project.folder / "report.html", **options).read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page)).split())
