"""Carrying a fact from one tab to another."""

from collections.abc import Callable

from foreclick.arena.screen import Screen


def carry(
    screen: Screen,
    sites: tuple[str, str],
    *,
    reach: Callable[[], str | None],
    read: Callable[[], str],
    use: Callable[[str], str],
) -> str:
    """On the first site, `reach` gives None once the page has what `read` wants. `use` acts on the second."""
    source, target = sites
    if "carried" not in screen.notes:
        if action := screen.switch_to(source) or reach():
            return action
        screen.notes["carried"] = read()
    return screen.switch_to(target) or use(screen.notes["carried"])
