"""What the commands say beside their results. It all goes to standard error, as plain text."""

from rich.console import Console

# Markup and emoji codes are off because messages quote users' text.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    console.print(message, style=style)
