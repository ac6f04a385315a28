"""The `fz` command, and `python -m fz`."""

import sys

INTERRUPTED = 130


def main() -> None:
    """Imports the rest only once Ctrl-C can be caught."""
    try:
        from fz.cli import main as run

        run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
