"""Finding and installing the servers. The download itself is exercised by e2e/ on an empty cache."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from debug_scheduler.errors import UserError
from debug_scheduler.sandbox import servers
from debug_scheduler.sandbox.servers import find_servers


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.delenv("K8S_BIN", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def with_programs(folder, names=("etcd", "kube-apiserver")):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch(mode=0o755)
    return folder


@pytest.fixture
def installs(monkeypatch):
    versions = []

    def install(prefix, packages, lock):
        versions.append(packages[0].removeprefix("kubernetes-server="))
        with_programs(prefix / "bin")

    monkeypatch.setattr(servers, "_install", install)
    return versions


def test_a_given_folder_beats_the_variable_which_beats_the_cache(monkeypatch, tmp_path, installs):
    given, named = with_programs(tmp_path / "given"), with_programs(tmp_path / "named")
    monkeypatch.setenv("K8S_BIN", str(named))
    assert (find_servers(given).folder, find_servers().folder, installs) == (given, named, [])
    assert find_servers(version="1.29").folder == tmp_path / "cache/debug-scheduler/kubernetes-1.29/bin"


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(UserError, match="given: there is no executable kube-apiserver"):
        find_servers(with_programs(tmp_path / "given", ["etcd"]))


def test_callers_at_the_same_time_share_one_install(installs):
    together = threading.Barrier(6)

    def find(_):
        together.wait()
        return find_servers()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(find, range(6)))) == 1
    assert installs == ["1.34.3"]


def test_an_interrupted_install_is_done_again(monkeypatch, installs):
    def interrupted(prefix, packages, lock):
        (with_programs(prefix / "bin") / "half-written").touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(servers, "_install", interrupted)
        find_servers()

    assert not (find_servers().folder / "half-written").exists()
    assert installs == ["1.34.3"]


def test_a_failed_install_gives_its_cause_even_if_rattler_would_crash_on_exit(monkeypatch, tmp_path, capfd):
    (tmp_path / "rattler.py").write_text(
        "import atexit, os\n"
        "atexit.register(os.write, 2, b'crash')\n"
        "def __getattr__(name): raise OSError('no route to the channel')\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(UserError, match=r"1\.34\.3 from conda-forge: no route to the channel\n.*K8S_BIN"):
        find_servers()
    assert "crash" not in capfd.readouterr().err.split()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(UserError, match=r"module rattler.*\[sandbox\]"):
        find_servers()


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(UserError, match="cache/debug-scheduler: cannot install"):
        find_servers()


@pytest.mark.parametrize("version", ["latest", "1", "v1.34.3", "../1.34"])
def test_a_bad_version_is_refused(version):
    with pytest.raises(UserError, match="is not a Kubernetes version"):
        find_servers(version=version)
