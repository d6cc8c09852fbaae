"""Which exec plugins kuberc lets run."""

import json

import pytest

from debug_scheduler.errors import UserError
from debug_scheduler.kube.credentials import load_credentials

HEAD = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
DENY = HEAD + "credentialPluginPolicy: DenyAll\n"
ALLOW = HEAD + "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: "
VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def log_in(tmp_path, monkeypatch):
    """Returns the error, or "" if the plugin ran. HOME in the arguments stands for the folder."""
    answer = json.dumps({"apiVersion": VERSION, "status": {"token": "t"}})
    for folder in ("bin", "other", ".kube"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "login").write_text(f"#!/bin/sh\n: > {tmp_path}/ran\necho '{answer}'\n")
        (tmp_path / folder / "login").chmod(0o755)
    (tmp_path / "bin" / "link").symlink_to("login")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("KUBERC", "KUBECTL_KUBERC"):
        monkeypatch.delenv(name, raising=False)

    def run(kuberc, command="login", encoding="utf-8"):
        (tmp_path / ".kube" / "kuberc").write_text(kuberc.replace("HOME", str(tmp_path)), encoding)
        plugin = {"apiVersion": VERSION, "command": command.replace("HOME", str(tmp_path))}
        plugin["env"] = [{"name": "PATH", "value": str(tmp_path / "other")}]
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
            "users": [{"name": "u", "user": {"exec": plugin}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        (tmp_path / "ran").unlink(missing_ok=True)
        problem = ""
        try:
            load_credentials(str(tmp_path / "config"))
        except UserError as error:
            problem = str(error)
        assert (tmp_path / "ran").exists() != bool(problem)
        return problem

    return run


@pytest.mark.parametrize("kuberc", ["", HEAD, HEAD + "credentialPluginPolicy: AllowAll", "aliases: ["])
def test_plugins_run_unless_a_policy_forbids_it(log_in, kuberc):
    assert not log_in(kuberc)


@pytest.mark.parametrize("field", ["name", "command"])
@pytest.mark.parametrize(
    ("entry", "command", "runs"),
    [
        ("login", "login", True),
        ("login", "HOME/bin/login", True),
        ("HOME/bin/login", "login", True),
        ("HOME/other/login", "./bin/../other/login", True),
        ("login", "HOME/other/login", False),
        ("HOME/other/login", "login", False),
        ("login", "link", False),
        ("HOME/bin/*", "login", False),
    ],
)
def test_the_allowlist(log_in, field, entry, command, runs):
    problem = log_in(ALLOW + json.dumps([{field: "absent"}, {field: entry}]), command)
    assert not problem if runs else "credentialPluginAllowlist does not list" in problem


@pytest.mark.parametrize(
    ("kuberc", "cause"),
    [
        (DENY, "credentialPluginPolicy is DenyAll"),
        (f"apiVersion: kubectl.config.k8s.io/v9\nkind: Preference\n---\n{DENY}---\n{HEAD}", "is DenyAll"),
        (HEAD + "credentialPluginPolicy: denyall", "choose AllowAll, DenyAll or Allowlist"),
        (HEAD + "credentialPluginAllowlist: [{name: login}]", "needs credentialPluginPolicy: Allowlist"),
        (ALLOW, "missing or empty"),
        (ALLOW + "[]", "missing or empty"),
        (ALLOW + "[login]", "credentialPluginAllowlist[0]"),
        (ALLOW + "[{name: login}, {}]", "[1]: it needs a name"),
        (ALLOW + "[{name: a, command: login}]", "name and command differ"),
        (ALLOW + "[{name: ./login}]", "not a normalized path"),
        (DENY + "aliases: [", "not valid YAML"),
        ("credentialPluginPolicy: DenyAll", "no document has kind Preference"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(log_in, kuberc, cause):
    problem = log_in(kuberc)
    assert ".kube/kuberc" in problem and cause in problem


def test_a_file_saved_on_windows(log_in):
    assert "DenyAll" in log_in(DENY.replace("\n", "\r\n"), encoding="utf-16")


def test_a_misspelt_field_gets_a_warning(log_in, caplog):
    assert not log_in(HEAD + "credentialPluginPolcy: DenyAll")
    assert "credentialPluginPolcy: unknown field" in caplog.text


def test_variables_choose_the_file_or_turn_it_off(log_in, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBERC", str(tmp_path / "mine"))
    assert "mine: cannot be read" in log_in(HEAD)
    (tmp_path / "mine").write_text(DENY)
    assert "mine: credentialPluginPolicy is DenyAll" in log_in(HEAD)
    monkeypatch.setenv("KUBERC", "off")
    assert not log_in(DENY)
    monkeypatch.delenv("KUBERC")
    monkeypatch.setenv("KUBECTL_KUBERC", "false")
    assert not log_in(DENY)
