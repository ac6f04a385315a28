"""fz shows where an image was cloned and where a video was altered. The names in `__all__` are its public API."""

TYPE_CHECKING = False  # not typing's: until `fz.__main__` runs, Ctrl-C would print a traceback, so import nothing

if TYPE_CHECKING:
    from fz.api import *  # noqa: F403
else:

    def __getattr__(name):
        import importlib

        api = importlib.import_module("fz.api")
        if name not in (*api.__all__, "__all__"):
            raise AttributeError(f"module 'fz' has no attribute {name!r}")
        globals()[name] = getattr(api, name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})
