"""How many cores this process may use."""


def usable_cores() -> int:
    """Counts a container's CPU quota and the affinity mask, which `os.cpu_count` does not."""
    import joblib

    return int(joblib.cpu_count())
