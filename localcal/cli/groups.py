"""Commands that have subcommands."""

from collections.abc import Callable

import typer

from localcal.cli.common import Json


def list_by_default(group: typer.Typer, listing: Callable[..., None]) -> None:
    """Run `listing` if no subcommand is named. `--json` may come before the subcommand too."""

    @group.callback(invoke_without_command=True)
    def _group(context: typer.Context, as_json: Json = False) -> None:
        if context.invoked_subcommand is None:
            listing(context, as_json=as_json)
        else:
            context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
