"""Searches one picture against itself."""

from fz_copymove.shared.scene import Scene
from fz_copymove.shared.search import TRIES, Search, prepare, search


def search_scene(scene: Scene, *, tries: int = TRIES) -> Search | None:
    prepared = prepare(scene)
    return search(prepared, prepared, tries=tries) if prepared else None
