"""What a name suggests. It is only a hint: those who use it check that the data bear it out."""

from __future__ import annotations

import re

from phaseline.scan import START

COUPLINGS = ("T", "beta", "temperature", "Temperature", "temp", "kappa0", "delta")
SIZES = ("L", "size", "volume")
PARAMETERS = ("q", "slices", "topology", "dimension", "lattice", *SIZES)

REPLICA = re.compile(
    rf"(?!ReP)(?i:(run|rep|replica|chain|stream|seed|{START})(_?(id|no|name|index))?)"
)
PHASE = re.compile(r"(?i)(\w+_)?(label|class)|phase(_id|_name)?|(is_)?(dis)?ordered")
COUNTER = re.compile(
    r"(?i)(mc|i|n)?_?(sweep|step|iter|iteration|mcs|traj|trajectory|sample|config|conf|cfg|index)"
    r"(_?(id|no|number))?"
)
TIME = re.compile(r"(?i:time\w*|tau|\w+_time)|t")
SETTING = re.compile(
    r"(?i).*(sweep|step|iter|mcs|therm|equil|burn|warm|meas|sampl|skip|thin|stride|bin|accept"
    r"|time(?!_?slice)|date|elapsed|cpu|thread|proc|host|node|version|algo|update|block|chunk"
    r"|checkpoint|job|rank).*"
)
"""Of the sampler or the job, and not of the ensemble."""
UNNAMED_COLUMN = re.compile(r"(?i)column\d+|values?|data")

CHAIN_WORD = re.compile(
    r"(?i)(r|s|run|rep|replica|chain|stream|seed|start|job|rank|copy|part|restart"
    r"|hot|cold|up|down|heating|cooling|random|(dis)?ordered)?\d*"
)
"""A word in a file's name that tells chains apart, and not observables."""
CONTINUED = re.compile(r"(?i)(?<![a-z])(part|restart(ed)?|resumed?|cont(inued)?|segment)(?![a-z])")
"""In the name of a file that goes on where another stopped."""
PROGRESS = re.compile(
    r"(?i)\b((re)?start|resum|checkpoint|continu|end|done|finish|therm|equil|measur|produc|run"
    r"|warn|sav|writ|append)"
)
"""In a comment on how a job goes."""


def has_error_columns(names: list[str]) -> bool:
    """Such as `U` with `dU` or `U_err`, or `mean` with `error`."""
    spelling = re.compile(
        r"(?i)(?:d|err(?:or)?_?|sigma_?|std_?)(.+)|(.+?)_?(?:err(?:or)?|std|sem)|err(?:or)?"
    )
    found = filter(None, map(spelling.fullmatch, names))
    stems = {re.sub(r"_?(mean|avg)$|^(mean|avg)_?", "", name) for name in names}
    return any((each[1] or each[2] or "") in stems for each in found)
