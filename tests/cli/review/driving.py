"""Pressing keys on a review screen, and reading what it then shows."""

import asyncio

from textual.events import Key


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """All at once, as from a quick typist. A key in a list is text to type. Gives the screen."""
        for key in keys:
            for one in key[0] if isinstance(key, list) else [key]:
                name = {" ": "space", "/": "slash", "?": "question_mark", "]": "right_square_bracket"}.get(
                    one, one
                )
                self.app.post_message(Key(name, one if len(one) == 1 else None))
        for _ in range(3):
            await self.pilot.pause()
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())


def drive(app, script, size=(80, 24)):
    app.stall = float("inf")  # a busy machine is no reason to ignore a key

    async def run():
        async with app.run_test(size=size) as pilot:
            await script(Driver(pilot).press)

    asyncio.run(run())
