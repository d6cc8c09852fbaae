"""Runs a kubeconfig's exec plugin as kubectl does.

The `kubernetes` package's runner is not used: it ignores interactiveMode, lets the plugin read our piped
input, and hides its prompts unless standard output is a terminal.
"""

import base64
import os
import subprocess
from datetime import datetime
from typing import Any

import msgspec

from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.errors import UserError
from debug_scheduler.kube.kubeconfig import Exec, Selection
from debug_scheduler.kube.kuberc import permitted_program

_EXTENSION = "client.authentication.k8s.io/exec"


class PluginStatus(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct, rename="camel"):
    api_version: str
    status: dict[str, Any]


def run_plugin(plugin: Exec, chosen: Selection) -> PluginStatus:
    where = f"{chosen.user_file}: exec plugin {plugin.command}"
    command = str(chosen.user_file.parent / plugin.command) if os.sep in plugin.command else plugin.command
    try:
        program = permitted_program(command)
    except UserError as error:
        raise UserError(f"{where} is not allowed to run: {error}") from None
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise UserError(f"{where} has interactiveMode Always, but standard input is not a terminal")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(chosen)
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    environment = os.environ | {each.name: each.value for each in plugin.env}
    environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    try:
        ended = subprocess.run(
            [program, *plugin.args],
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"{where} cannot be run: {cause}. {plugin.install_hint}".strip()) from None
    if ended.returncode:
        raise UserError(f"{where} failed with exit code {ended.returncode}")
    return _status_in(ended.stdout, plugin, where)


def _status_in(printed: bytes, plugin: Exec, where: str) -> PluginStatus:
    try:
        answer = msgspec.yaml.decode(printed.replace(b"\t", b" "), type=_Answer)
        status = msgspec.convert(without_nulls(answer.status), PluginStatus)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        # A syntax error would quote the output, token and all.
        cause = f": {error}" if isinstance(error, msgspec.ValidationError) else ""
        raise UserError(f"{where} failed to print an ExecCredential{cause}") from None
    if answer.api_version != plugin.api_version:
        raise UserError(f"{where} answered in {answer.api_version}, but apiVersion is {plugin.api_version}")
    if not status.token and not status.client_certificate_data:
        raise UserError(f"{where} gave neither a token nor a client certificate")
    return status


def _cluster_info(chosen: Selection) -> dict[str, Any]:
    cluster = chosen.cluster
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(chosen.read_authority()).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    configs = (each.get("extension") for each in cluster.extensions if each.get("name") == _EXTENSION)
    return {key: value for key, value in fields.items() if value} | {"config": next(configs, None)}
