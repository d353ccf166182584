import subprocess
import zipfile

import minisign
import pytest

from localcal import verify
from localcal.core.errors import InputError
from tests import servers
from tests.audit import bags

MANIFEST = "tagmanifest-sha256.txt"


def run_minisign(folder, *arguments):
    return subprocess.run(
        [servers.require("minisign"), *arguments], cwd=folder, capture_output=True
    ).returncode


def test_minisign_accepts_a_signature_made_with_its_key(project, tmp_path):
    assert run_minisign(tmp_path, "-G", "-W", "-p", "key.pub", "-s", "key") == 0
    made = project.bundle(tmp_path / "b.zip", key=tmp_path / "key")
    assert made.signed_by in (tmp_path / "key.pub").read_text()
    with zipfile.ZipFile(made.path) as archive:
        archive.extractall(tmp_path)
    assert run_minisign(tmp_path, "-V", "-p", "key.pub", "-m", MANIFEST) == 0
    (tmp_path / MANIFEST).write_text("changed")
    assert run_minisign(tmp_path, "-V", "-p", "key.pub", "-m", MANIFEST) != 0


def test_a_signature_made_by_minisign_is_accepted(unsigned, tmp_path):
    (tmp_path / MANIFEST).write_bytes(unsigned[MANIFEST])
    assert run_minisign(tmp_path, "-G", "-W", "-p", "key.pub", "-s", "key") == 0
    assert run_minisign(tmp_path, "-S", "-s", "key", "-m", MANIFEST) == 0
    signature = {f"{MANIFEST}.minisig": (tmp_path / f"{MANIFEST}.minisig").read_bytes()}
    path = bags.pack(tmp_path / "b.zip", unsigned | signature)
    assert verify(path, public_key=tmp_path / "key.pub").ok
    assert "--public-key" in verify(path).failed["signature"]


def test_what_a_signature_proves_is_said(finished, unsigned, tmp_path):
    other = minisign.KeyPair.generate().public_key.to_base64().decode()
    assert "another key" in verify(finished / "signed.zip", public_key=other).failed["signature"]
    assert "anyone could have made it" in verify(finished / "signed.zip").caveats[0]
    stripped = bags.pack(tmp_path / "b.zip", unsigned)
    assert "cannot show who made it" in verify(stripped).caveats[0]
    assert verify(stripped, public_key=other).failed == {"signature": "The bundle is not signed."}


def test_a_key_with_a_password(project, tmp_path):
    pair = minisign.KeyPair.generate()
    pair.secret_key.encrypt("right", opslimit=32768, memlimit=1 << 24)
    (tmp_path / "key").write_bytes(bytes(pair.secret_key))
    for password, cause in ((None, "has a password"), ("wrong", "is wrong")):
        with pytest.raises(InputError, match=cause):
            project.bundle(tmp_path / "b.zip", key=tmp_path / "key", key_password=password)
    assert not (tmp_path / "b.zip").exists()
    made = project.bundle(tmp_path / "b.zip", key=tmp_path / "key", key_password="right")
    assert verify(made.path, public_key=pair.public_key.to_base64().decode()).ok


def test_the_wrong_half_of_a_key_is_refused(finished, project, tmp_path):
    with pytest.raises(InputError, match="not a minisign secret key"):
        project.bundle(tmp_path / "b.zip", key=finished / "key.pub")
    with pytest.raises(InputError, match="not a minisign public key"):
        verify(finished / "signed.zip", public_key=finished / "key")
