"""Verifies C2PA content credentials, offline."""

import hashlib
import json
import re
from base64 import b64decode
from typing import Any

import fz
from fz_history import generated
from fz_history.facts import Sheet, counted, joined

NAME = "Content credentials"
SCORE = 0.9  # that the file changed is certain, but not that what it shows did
STORE = b"jumdc2pa"  # the box that they begin with; the library is slow to load, so only this calls for it
OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    # Identities are resolved over the web. The empty list also stops whatever else a later library may ask for.
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
CHANGED = "the file was changed after it was signed"
SOURCE_CHANGED = "those of a source were changed after they were signed"
RECORD_FAILURES = {
    "assertion.hashedURI.mismatch": "a statement in them was changed after they were signed",
    "claimSignature.mismatch": "their signature does not fit what they state",
}
# The library gives the codes of a failed hash also to hashes that it could not compute. Only its words tell them apart.
HASH_FAILED = re.compile(
    r"Hashes do not match|level hash mismatch|inithash mismatch|hash did not match|Fragment not valid"
)
HASH_CODES = ("assertion.dataHash.mismatch", "assertion.bmffHash.mismatch", "assertion.boxesHash.mismatch")
HASHED_BYTES = 1 << 24  # at a time


def check_credentials(file: fz.File, trusted_roots: str, sheet: Sheet) -> list[fz.Finding]:
    """A finding if a hash or the signature fails. A certificate that is unknown or has expired is only a fact."""
    is_there = file.data.find(STORE) >= 0 or (file.format == "PDF" and file.data.find(b"/C2PA_Manifest") >= 0)
    read = _read(file, trusted_roots) if is_there else "Absent"
    if isinstance(read, str):
        sheet.add(NAME, read, notable=True)
        return []
    store, details = read
    failures = store["validation_results"]["activeManifest"]["failure"]
    codes = {failure["code"] for failure in failures}
    changed = _has_changed(file, failures, details["manifests"][store["active_manifest"]]["assertion_store"])
    broken = [CHANGED] * bool(changed) + [words for code, words in RECORD_FAILURES.items() if code in codes]
    broken += [SOURCE_CHANGED] * bool(
        store["validation_state"] == "Invalid" and _source_faults(store) & {*RECORD_FAILURES}
    )
    doubts = sorted(code for code in codes if not code.startswith("signingCredential.") and code not in HASH_CODES)
    if broken:
        state = f"Broken: {' and '.join(broken)}"
    elif changed is None or doubts:
        state = f"Present, but could not be verified ({joined(doubts) or 'their hash cannot be computed'})"
    else:
        state = "Intact: the signed content is unchanged"
    sheet.add(NAME, state, notable=True)
    if changed is False and codes & set(HASH_CODES):
        sheet.add(NAME, "their hash leaves out more of the file than themselves")
    sheet.add("Signer", _signer(store, codes, bool(trusted_roots)), notable=True)
    _describe_claims(store, sheet)
    words = f"content credentials are broken: {' and '.join(broken)}"
    return [fz.Finding(SCORE, (), words, details={"kind": "credentials"})] * bool(broken)


def _read(file: fz.File, trusted_roots: str) -> tuple[Any, Any] | str:
    """The library's summary and its details, or why there are none. Given a path, it would look beside the file."""
    import c2pa

    settings = OFFLINE | ({"trust": {"trust_anchors": trusted_roots}} if trusted_roots else {})
    try:
        with (
            file.path.open("rb") as stream,
            c2pa.Context.from_dict(settings) as context,
            c2pa.Reader(None, stream, context=context) as reader,
        ):
            return json.loads(reader.json()), json.loads(reader.detailed_json())
    except c2pa.C2paError as error:
        if str(error).startswith(("ManifestNotFound", "Remote")):  # those of a picture within it are not its own
            return "Absent"
        return "Present, but damaged or of a kind that fz cannot verify"


def _has_changed(file: fz.File, failures: list[Any], assertions: dict[str, Any]) -> bool | None:
    """Whether the hash of the content fails; None if it cannot be computed."""
    explanations = [failure.get("explanation", "") for failure in failures if failure["code"] in HASH_CODES]
    if not explanations or any(map(HASH_FAILED.search, explanations)):
        return bool(explanations)
    # The library does not hash a file whose credentials exclude more than themselves, as some cameras' do.
    binding = assertions.get("c2pa.hash.data")
    if not binding or binding.get("url") or not binding.get("alg"):
        return None
    digest, position = hashlib.new(binding["alg"]), 0
    excluded = sorted((one["start"], one["start"] + one["length"]) for one in binding.get("exclusions", ()))
    for start, stop in [*excluded, (len(file.data), len(file.data))]:
        for offset in range(position, min(start, len(file.data)), HASHED_BYTES):
            digest.update(file.data[offset : min(offset + HASHED_BYTES, start)])
        position = max(position, stop)
    return bool(digest.digest() != b64decode(binding["hash"]))


def _signer(store: Any, codes: set[str], has_trust_list: bool) -> str:
    """By the organisation alone: a camera's certificate has its serial number for a common name."""
    signature = store["manifests"][store["active_manifest"]].get("signature_info", {})
    results = store["validation_results"]["activeManifest"]
    if any(success["code"] == "signingCredential.trusted" for success in results["success"]):
        standing = "known, by the trust list"
    else:
        standing = f"not known, as {'it is not on the trust list' if has_trust_list else 'no trust list was given'}"
    faults = sorted(code.rpartition(".")[2] for code in codes if code.startswith("signingCredential."))
    remarks = [f"its certificate is {fault}" for fault in faults if fault != "untrusted"]
    when = f"signed at {signature['time']}" if signature.get("time") else ""
    return joined([f"“{signature.get('issuer', 'unnamed')}”: {standing}", *remarks, when], "; ")


def _describe_claims(store: Any, sheet: Sheet) -> None:
    active = store["manifests"][store["active_manifest"]]
    programs = [joined([one.get("name"), one.get("version")], " ") for one in active.get("claim_generator_info", ())]
    sheet.add("Signed with", *programs or [active.get("claim_generator")])
    sheet.add("Signed actions", joined(action.get("action", "").removeprefix("c2pa.") for action in _actions(active)))
    if earlier := len(store["manifests"]) - 1:
        faults = joined(sorted(_source_faults(store)))
        sheet.add(
            "Earlier credentials", f"Of {counted(earlier, 'source')}" + f", with faults ({faults})" * bool(faults)
        )
    for manifest in store["manifests"].values():
        where = "the content credentials" + " of a source" * (manifest is not active)
        generated.note_source_types((one.get("digitalSourceType", "") for one in _actions(manifest)), where, sheet)


def _source_faults(store: Any) -> set[str]:
    """Those in the credentials of its sources that the signer did not know of."""
    deltas = store["validation_results"].get("ingredientDeltas", ())
    codes = {failure["code"] for delta in deltas for failure in delta["validationDeltas"]["failure"]}
    return {code for code in codes if not code.startswith("signingCredential.")}


def _actions(manifest: Any) -> list[Any]:
    lists = (one["data"] for one in manifest.get("assertions", ()) if one["label"].startswith("c2pa.actions"))
    return [action for data in lists for action in data.get("actions", ())]
