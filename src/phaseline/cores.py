"""How many processors this process may use. A batch job or container has fewer than its machine."""


def available_cores() -> int:
    from joblib import cpu_count  # Imported late, since `--workers` makes it needless.

    return int(cpu_count())
