"""`report`, `bundle` and `verify`."""

import typer

app = typer.Typer()
