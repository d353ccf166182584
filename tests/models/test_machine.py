import pytest

from localcal.core.errors import InputError
from localcal.models import machine

MEGABYTE = 10**6
NAMES = {
    "0::/jobs/mine": ("", "memory.max", "memory.current", "", "max"),
    "4:memory:/jobs/mine": (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_",
        2**63 - 4096,
    ),
}


@pytest.mark.parametrize("line", NAMES)
@pytest.mark.parametrize("limited", ["jobs/mine", "jobs", ""])
def test_a_limit_on_any_group_around_the_process_counts(tmp_path, monkeypatch, line, limited):
    controller, limit, used, prefix, unlimited = NAMES[line]
    (tmp_path / "own").write_text(f"3:cpu:/other\n{line}\n")
    for name in ("jobs/mine", "jobs", ""):
        group = tmp_path / controller / name
        group.mkdir(parents=True, exist_ok=True)
        (group / limit).write_text(f"{100 * MEGABYTE if name == limited else unlimited}\n")
        (group / used).write_text(f"{90 * MEGABYTE}\n")
        cached = "".join(f"{prefix}{kind}_file {20 * MEGABYTE}\n" for kind in ("active", "inactive"))
        (group / "memory.stat").write_text(f"anon {50 * MEGABYTE}\n{cached}")
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    assert machine.free_memory() == 50 * MEGABYTE
    (tmp_path / "own").unlink()
    assert machine.free_memory() > 100 * MEGABYTE


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5"])
def test_a_bad_number_names_its_variable(monkeypatch, value):
    monkeypatch.setenv("LOCALCAL_THREADS", value)
    with pytest.raises(InputError, match="LOCALCAL_THREADS is"):
        machine.threads()
