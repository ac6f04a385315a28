"""C2PA, with assets and certificates that are made here."""

import base64
import contextlib
import datetime
import hashlib
import http.server
import io
import threading
from types import SimpleNamespace

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import fz
from fz_history import credentials

NAME = "Content credentials"
SOURCE = "http://cv.iptc.org/newscodes/digitalsourcetype/"


@pytest.fixture(scope="module")
def server():
    """Listens on loopback, and notes what it is asked for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    asked = []
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{listening.server_port}", asked=asked)
        listening.shutdown()


class Authority:
    """A root, and a camera's certificate whose status is kept at `url`."""

    def __init__(self, url):
        self._root_key, self._key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        status = x509.AccessDescription(x509.AuthorityInformationAccessOID.OCSP, x509.UniformResourceIdentifier(url))
        use = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION])
        self.root = self._certificate("Root", self._root_key)
        self._chain = self._certificate("Body 7734001", self._key, use, x509.AuthorityInformationAccess([status]))

    def _certificate(self, common_name, key, *extensions):
        def name(common):
            parts = (x509.NameOID.ORGANIZATION_NAME, "Acme"), (x509.NameOID.COMMON_NAME, common)
            return x509.Name([x509.NameAttribute(*part) for part in parts])

        now, day, is_root = datetime.datetime.now(datetime.UTC), datetime.timedelta(1), not extensions
        builder = x509.CertificateBuilder(name("Root"), name(common_name), key.public_key(), 1, now - day, now + day)
        builder = builder.add_extension(x509.BasicConstraints(is_root, None), True)
        builder = builder.add_extension(x509.KeyUsage(True, *[False] * 4, is_root, is_root, False, False), True)
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        for extension in (
            own,
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._root_key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, False)
        return builder.sign(self._root_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def sign(self, data, kind="image/jpeg", source="digitalCapture", remote=None):
        actions = {"actions": [{"action": "c2pa.created", "digitalSourceType": SOURCE + source}]}
        manifest = {"claim_generator_info": [{"name": "Shutter", "version": "1"}]}
        builder = c2pa.Builder(manifest | {"assertions": [{"label": "c2pa.actions", "data": actions}]})
        if remote:
            builder.set_no_embed()
            builder.set_remote_url(remote)
        signer = c2pa.Signer.from_callback(
            lambda claim: self._key.sign(claim, ec.ECDSA(hashes.SHA256())),
            c2pa.C2paSigningAlg.ES256,
            (self._chain + self.root).decode(),
        )
        builder.sign(signer, kind, io.BytesIO(data), signed := io.BytesIO())
        return signed.getvalue()


@pytest.fixture(scope="module")
def authority(server):
    return Authority(f"{server.url}/status")


@pytest.fixture(scope="module")
def plain(files, photo):
    return files.jpeg(photo[:64, :64])


def test_intact_credentials_and_whether_their_signer_is_known(files, authority, plain, server):
    path = files.write(authority.sign(plain))
    result, facts = files.read(path)
    assert result.status == "not-found" and facts[NAME].startswith("Intact")
    assert facts["Signer"] == "“Acme”: not known, as no trust list was given" and "7734001" not in result.to_json()
    assert (facts["Signed with"], facts["Signed actions"]) == ("Shutter 1", "created")
    for root, words in ((authority.root, ": known"), (Authority(server.url).root, "not on the trust list")):
        result, facts = files.read(path, trust=str(files.write(root, "roots.pem")))
        assert result.status == "not-found" and words in facts["Signer"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data[:-20] + bytes([data[-20] ^ 1]) + data[-19:], "the file was changed"),
        (lambda data: data[:2] + b"\xff\xfe\0\x06note" + data[2:], "the file was changed"),
        (lambda data: data.replace(b"digitalCapture", b"digitalCapturf"), "a statement in them was changed"),
        (lambda data: data.replace(b"Shutter", b"Shatter"), "their signature does not fit"),
    ],
)
def test_broken_credentials_are_found(files, authority, plain, change, words):
    result, facts = files.read(change(authority.sign(plain)))
    [finding] = result.findings
    assert result.status == "found" and not finding.regions and words in finding.description
    assert facts[NAME].startswith("Broken")


def test_those_of_a_video(files, authority):
    signed = authority.sign(files.clip().read_bytes(), "video/mp4")
    assert files.read(signed, "b.mp4")[1][NAME].startswith("Intact")
    assert files.read(signed.replace(b"crf=27", b"crf=28"), "b.mp4")[0].status == "found"


def test_a_hash_that_the_library_declines_is_computed_and_not_taken_for_broken():
    declined = [{"code": "assertion.dataHash.mismatch", "explanation": "exclusion does not match the location"}]
    digest = base64.b64encode(hashlib.sha256(b"ab-pixels").digest())
    binding = {"c2pa.hash.data": {"alg": "sha256", "hash": digest, "exclusions": [{"start": 2, "length": 4}]}}
    for data, changed in ((b"abEXIF-pixels", False), (b"abEXIF-pixelz", True)):
        assert credentials._has_changed(SimpleNamespace(data=data), declined, binding) is changed
    assert credentials._has_changed(SimpleNamespace(data=b""), declined, {}) is None


def test_credentials_may_declare_the_picture_generated(files, authority, plain):
    result, facts = files.read(authority.sign(plain, source="trainedAlgorithmicMedia"))
    assert result.status == "not-found" and facts["Declared generated"].startswith("Made by a trained model")


def test_unreadable_credentials_are_a_fact(files, authority, plain):
    result, facts = files.read(authority.sign(plain).replace(b"claim_generator_info", b"\xff" * 20))
    assert result.status == "not-found" and facts[NAME].startswith("Present, but")


@pytest.mark.parametrize("remote", [True, False], ids=["a remote manifest", "a certificate's status"])
def test_nothing_is_fetched(files, authority, plain, server, remote):
    data = authority.sign(plain, remote=remote and f"{server.url}/c2pa")
    data += credentials.STORE * remote  # or the library would not even be asked
    server.asked.clear()
    result, facts = files.read(data)
    assert result.status == "not-found" and not server.asked
    assert "not fetched" in facts["Remote credentials"] if remote else facts[NAME].startswith("Intact")
    # The server would have noticed: a reader that is allowed to fetch does ask it.
    online = c2pa.Context.from_dict({"verify": {"remote_manifest_fetch": True, "ocsp_fetch": True}})
    with contextlib.suppress(c2pa.C2paError):
        c2pa.Reader(None, io.BytesIO(data), context=online).close()
    assert server.asked


@pytest.mark.parametrize("content", [None, b"no certificate"])
def test_a_trust_list_that_cannot_be_used_is_refused(files, plain, content):
    path = files.write(content, "roots.pem") if content else files.folder / "absent.pem"
    with pytest.raises(fz.UsageError, match="trust list"):
        files.read(plain, trust=str(path))
