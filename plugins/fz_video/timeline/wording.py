"""Says what each event looks like, and what can cause it innocently. Never why it was done."""

from fz_video.timeline.events import Event, Kind

_LOST_FRAMES = "A recorder that is overloaded, loses its signal or records only on motion does this too."
INNOCENT_CAUSES: dict[Kind, str] = {
    "cut": _LOST_FRAMES,
    "scene-change": "An export that switches cameras or joins recordings does this too, and so does ordinary editing.",
    "gap": _LOST_FRAMES,
    "reset": "Recordings that were joined, a recorder that restarted, or a clock that was adjusted do this too.",
    "freeze": "A recorder or a stream that loses its signal holds the last picture too.",
    "insertion": "An export that switches cameras, or frames that were stored out of order, can do this too.",
    "speed": "A recorder that changes its frame rate, or the filming of a player's screen, can do this too.",
    "unsteady": "That is usual for a recorder that drops frames, but an edit among them could not be told apart.",
    "edited": "That is usual for an edited film or a cycle of cameras, but what lay between the shots is not known.",
}


def describe(event: Event) -> str:
    """One sentence, without a capital or a full stop."""
    length = _duration(event)
    picture = "the picture jumps too" if event.seen else "no jump shows in the picture"
    factor = event.factor or 1
    pace = f"{factor:.1f} times as fast as" if factor > 1 else f"{1 / factor:.1f} times slower than"
    sentences: dict[Kind, str] = {
        "cut": f"time jumps here{length and ' by '}{length}; the timestamps do not show it",
        "scene-change": "the whole view changes from one frame to the next; the timestamps run on",
        "gap": f"the timestamps skip {length} here; {picture}",
        "reset": f"the timestamps go back by {length} here; {picture}",
        "freeze": f"the picture stands still for {length}, though things move just before and after",
        "insertion": "these frames show another view, and after them the earlier one returns",
        "speed": f"this stretch runs about {pace} the footage around it",
        "unsteady": f"time jumps or stalls again and again, {event.count} times in all",
        "edited": f"the clip is made of many shots, with {event.count} breaks in all",
    }
    return sentences[event.kind] + _detour(event.rejoins)


def _detour(frames: int | None) -> str:
    if frames is None:
        return ""
    if frames > 0:
        return f", and {frames} frames later the clip goes on from where it left off"
    return f", and the clip goes on from where it left off {-frames} frames earlier"


def _duration(event: Event) -> str:
    if event.seconds is None:
        return ""
    if event.kind != "cut":
        return f"{event.seconds:.2f} s"
    rounded = f"{max(event.seconds, 0.1):.1f} s"
    return f"about {rounded} or more" if event.at_least else f"about {rounded}"
