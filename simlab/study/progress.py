"""Telling the user how many of a run's fits are done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]  # takes the number of fits done, and the number wanted


@contextmanager
def progress_report(progress: bool | Progress | None) -> Iterator[Progress]:
    """The user's own function, a bar, or nothing. By default there is a bar where somebody can see it."""
    if callable(progress) or progress is False:
        yield progress or (lambda done, total: None)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    hidden = progress is None and not console.is_terminal
    columns = *Bar.get_default_columns(), MofNCompleteColumn()
    with Bar(*columns, console=console, transient=True, disable=hidden, refresh_per_second=4) as bar:
        task = bar.add_task("Fits")
        yield lambda done, total: bar.update(task, completed=done, total=total)
