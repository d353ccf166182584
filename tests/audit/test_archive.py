import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from localcal import verify
from localcal.audit import archive
from localcal.core.errors import InputError
from tests.audit import bags


def test_a_bundle_that_was_unpacked_and_zipped_again_verifies(unsigned, tmp_path):
    again = {"audit/": b"", "__MACOSX/audit/._bagit.txt": b"x"} | {
        f"audit/{k}": v for k, v in unsigned.items()
    }
    assert verify(bags.pack(tmp_path / "b.zip", again)).ok


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_cut_file_is_refused(finished, tmp_path, share):
    whole = (finished / "signed.zip").read_bytes()
    (tmp_path / "b.zip").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match="damaged"):
        verify(tmp_path / "b.zip")


def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a bundle"):
        verify(bags.pack(tmp_path / "b.zip", {"a.txt": b"a"}))
    with pytest.raises(InputError, match="not a file"):
        verify(tmp_path)


@pytest.mark.parametrize(
    ("limit", "cause"), [("LONGEST", "packed size"), ("MOST_BYTES", "unpacked"), ("MOST_FILES", "files")]
)
def test_an_oversized_archive_is_refused_unread(tmp_path, monkeypatch, limit, cause):
    path = bags.pack(tmp_path / "b.zip", {"bagit.txt": b"", "data/zeros": bytes(10**6)})
    monkeypatch.setattr(archive, limit, 1)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(InputError, match=cause):
        verify(path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_files_of_one_name_are_refused(unsigned, tmp_path):
    with zipfile.ZipFile(bags.pack(tmp_path / "b.zip", unsigned), "a") as file:
        file.writestr("data/report.html", "another")
    with pytest.raises(InputError, match="two files of one name"):
        verify(tmp_path / "b.zip")


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(back=st.integers(1, 3500) | st.integers(1, 10**6), mask=st.integers(1, 255))
def test_a_damaged_byte_is_noticed_or_changes_no_file(finished, tmp_path, monkeypatch, back, mask):
    monkeypatch.setattr("localcal.audit.verify._contents", lambda *_: [])
    damaged = bytearray((finished / "signed.zip").read_bytes())
    damaged[-back % len(damaged)] ^= mask
    (tmp_path / "b.zip").write_bytes(damaged)
    try:
        ok = verify(tmp_path / "b.zip", public_key=finished / "key.pub").ok
    except InputError:
        ok = False
    assert not ok or bags.files(tmp_path / "b.zip") == bags.files(finished / "signed.zip")
