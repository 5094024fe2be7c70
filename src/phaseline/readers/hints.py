"""What a name suggests. It is only a hint: those who use it check that the data bear it out."""

from __future__ import annotations

import re

from phaseline.scan import START

COUPLINGS = ("T", "beta", "temperature", "Temperature", "temp", "kappa0", "delta")
SIZES = ("L", "size", "volume")
PARAMETERS = ("q", "slices", "topology", "dimension", "lattice", *SIZES)

SIDES = re.compile(
    r"(?i)(\w+_)?(dims?|dimensions|shape|sides|sizes?|lattice|latt|extents?|grid|geometry)"
)
REPLICA = re.compile(
    rf"(?!ReP)(?i:(run|rep|replica|chain|stream|walker|seed|{START})(_?(id|no|name|index))?)"
)
PHASE = re.compile(r"(?i)(\w+_)?(label|class)|phase(_id|_name)?|(is_)?(dis)?ordered")
COUNTER = re.compile(
    r"(?i)(mc|i|n)?_?(sweep|step|iter|iteration|mcs|traj|trajectory|sample|config|conf|cfg|index"
    r"|bin|block)"
    r"(_?(id|no|number))?"
)
TIME = re.compile(r"(?i:time\w*|tau|\w+_time)|t")
SETTING = re.compile(
    r"(?i)(\w+_|n|num|mc)?(sweep|step|iter|mcs|therm|equil|burn|warm|meas|sampl|skip|thin|stride"
    r"|bins?$|accept|date|elapsed|seconds|cpu|gpu|thread|proc|host|version|commit|git|algo|update"
    r"|block|chunk|checkpoint|job|rank|pid|tau_?int|creat|node$)\w*|(\w+_|wall|run)?time"
)
"""Of the sampler or the job, and not of the ensemble."""
AVERAGE = re.compile(r"(?i)avg|ave|mean|running|cum")
SUMMARY = re.compile(
    r"(?i)(\w+_)?(hist(ogram)?|edges|acf)(_\w+)?|counts?|freq(uency)?|bins|err(or)?"
)
"""A column of a histogram, a correlation function or the like."""
SYMBOL = re.compile(
    r"(?i)(?!(is|the|of|at|in|on|to|by|for|and|per|run|all|are|not|one)$)"
    r"(.{1,3}|.*[\d_(|<].*|(energ|magn|plaq|poly|action|time|sweep|step|accept).*)"
)
"""More like the name of a column than like a word of a sentence."""
COMPLEX_PARTS = [
    ("real(z)", "imag(z)"),
    *((f"{a}{gap}z", f"{b}{gap}z") for a, b in [("Re", "Im"), ("re", "im")] for gap in ("", "_")),
    *((f"z_{a}", f"z_{b}") for a, b in [("Re", "Im"), ("re", "im"), ("real", "imag")]),
]
"""The names of the real and the imaginary part of z."""
UNNAMED_COLUMN = re.compile(r"(?i)column\d+|values?|data")

CHAIN_WORD = re.compile(
    r"(?i)([rs](?=\d)|run|rep|replica|chain|stream|seed|start|job|rank|copy|part|restart"
    r"|hot|cold|up|down|heating|cooling|random|(dis)?ordered)?\d*"
)
"""A word in a file's name that tells chains apart, and not observables."""
PARAMETER_WORD = re.compile(
    r"(L[xst]?|N[st]?|V|size|q|h|mu|mass|kappa|lambda|J\d?(?==))[_=]?\d+(\.\d+)?|\d+(x\d+)+"
)
"""A word in a file's name that tells ensembles apart."""
CONTINUED = re.compile(r"(?i)(?<![a-z])(part|restart(ed)?|resumed?|cont(inued)?|segment)(?![a-z])")
"""In the name of a file that goes on where another stopped."""
PROGRESS = re.compile(
    r"(?i)\b((re)?start|resum|checkpoint|continu|end|done|finish|therm|equil|measur|produc|run"
    r"|warn|sav|writ|append)"
)
"""In a comment on how a job goes."""


def error_columns(names: list[str]) -> list[str]:
    """Such as `dU` or `U_err` beside `U`, or `error` beside `mean`."""
    spelling = re.compile(
        r"(?i)(?:d|err(?:or)?_?|sigma_?|std_?)(.+)|(.+?)_?(?:err(?:or)?|std|sem)|err(?:or)?"
    )
    found = filter(None, map(spelling.fullmatch, names))
    stems = {re.sub(r"_?(mean|avg)$|^(mean|avg)_?", "", name) for name in names}
    return [each[0] for each in found if (each[1] or each[2] or "") in stems]
