"""What spells must satisfy: times that run forward, and episodes that fit together."""

import numpy as np

from simlab.data.columns import reject
from simlab.data.observations import Observations, Reading
from simlab.data.roles import Roles

CONSTANT_WITHIN_A_SPELL = ("weights", "cluster", "treated_at")
SEVERAL_SPELLS = "If these are separate spells of one person, name that column as cluster=, not id=."


def check_times(reading: Reading, values: dict[str, np.ndarray], roles: Roles) -> None:
    """Refuse times that run backward. A row of length zero is never at risk, and is left out."""
    columns, time, entry = reading.columns, values["time"], values.get("entry", 0.0)
    if "treated_at" in values:
        problem = f"Treatment starts before the spell does, by column {roles.get('treated_at')!r},"
        reject(columns, values["treated_at"] < 0, problem, "Use 0 for treated throughout, empty for never.")
    if "entry" in roles:
        remedy = "Count time from the start of each spell."
        reject(columns, np.less(entry, 0), f"Column {roles['entry']!r} holds a negative time", remedy, entry)
    if "upper" in values:
        problem = f"The bound in {roles['upper']!r} is too early"
        reject(columns, values["upper"] < time, problem, "Check the order.", values["upper"])
    if not np.count_nonzero(time <= entry):
        return
    name = roles.get("time", roles.get("lower", roles.get("end")))
    reject(
        columns, time < 0, f"Column {name!r} holds a negative time", "Correct it, or empty the cell.", time
    )
    remedy = (
        "`time` is the exit time, not a length: it is on the same clock as `entry`. Add entry to a length."
    )
    reject(columns, time < entry, f"Column {name!r} is before entry", remedy, time)
    end = np.where(values["event"], values["upper"], time) if "upper" in values else time
    exits = np.count_nonzero(values["event"] & (end == entry))
    reading.note_useless(
        f"zero length, since they are never at risk (exits among them: {exits:,})", end == entry
    )


def check_episodes(found: Observations, roles: Roles) -> None:
    """Refuse rows that share an `id` and cannot be the episodes of one spell."""
    values = found.values
    spell, time = values["id"], values["time"]
    if spell.max() + 1 == len(spell):
        return
    entry = values["entry"] if "entry" in values else np.zeros(len(time))
    earlier, later = _successive_episodes(spell, entry)
    where = f"within one {roles.get('id', 'id')!r}"

    def refuse(wrong: np.ndarray, rows: np.ndarray, problem: str, remedy: str) -> None:
        if np.count_nonzero(wrong):
            found.reject(np.bincount(rows[wrong]) > 0, problem, remedy)

    remedy = f"Each episode needs an entry= at or after the end of the one before. {SEVERAL_SPELLS}"
    refuse(entry[later] < time[earlier], later, f"Episodes overlap {where}", remedy)
    refuse(
        values["event"][earlier], earlier, f"An exit comes before the last episode {where}", SEVERAL_SPELLS
    )
    for role in CONSTANT_WITHIN_A_SPELL:
        if role in values:
            problem = f"Column {roles.get(role)!r} varies {where}"
            remedy = f"A spell has one value of {role}=."
            refuse(values[role][earlier] != values[role][later], later, problem, remedy)


def _successive_episodes(spell: np.ndarray, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each pair of episodes that follow one another within a spell."""
    same = spell[1:] == spell[:-1]
    if np.count_nonzero((spell[1:] < spell[:-1]) | (same & (entry[1:] < entry[:-1]))):
        order = np.lexsort((entry, spell))
        pairs = np.flatnonzero(np.diff(spell[order]) == 0)
        return order[pairs], order[pairs + 1]
    pairs = np.flatnonzero(same)  # already in order, as episodes nearly always are
    return pairs, pairs + 1
