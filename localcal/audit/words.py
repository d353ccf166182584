"""Numbers as the report writes them."""


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def percent(share: float) -> str:
    """Never 100% or 0% for a share that is neither."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}".replace(".0%", "%")


def at_least(share: float) -> str:
    """Rounded down, as a lower bound must be."""
    return percent(int(share * 1000 + 1e-9) / 1000)


def were(n: int) -> str:
    return f"{n:,} {'was' if n == 1 else 'were'}"
