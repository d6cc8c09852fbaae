"""The requests of a dry run, and what their failures mean."""

import asyncio
import re
from typing import Any

import msgspec

from debug_scheduler.documents.reading import without_nulls
from debug_scheduler.documents.secrets import public_message
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import JSON, Api, ApiError, decode_answer
from debug_scheduler.kube.lookup import ONLY_METADATA, find, path_to
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.text import clip
from debug_scheduler.model.words import listed
from debug_scheduler.objects.findings import Finding
from debug_scheduler.objects.refusals import refusal_in
from debug_scheduler.objects.schema import Manifest

_AT_ONCE = 8
_NOT_ALLOWED = re.compile(r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions')
# An error may quote a whole template, or the whole patch.
_QUOTED_STRUCTURE = re.compile(r"(?<= value): [\w.&*]*[{\[].*[}\]](?=: )", re.DOTALL)
_QUOTED_TEXT = re.compile(r'(\S*): (?:Invalid|Unsupported|Duplicate) value(: "(?:[^"\\]|\\.)*")')


class NotAsked(Exception):
    """The API server did not judge the object, so the simulator's own rules must."""


class Refused(Exception):
    def __init__(self, error: ApiError, kind: str) -> None:
        self.status = error.status
        self.finding = refusal_in(_without_values(error.message, is_secret=kind == "Secret"), "")
        self.is_invalid = " is invalid: " in error.message or error.status == 400
        if self.is_invalid and self.finding.code in ("FailedCreate", "InvalidPod"):
            is_fixed = re.search("immutable|may not change|are forbidden", error.message)
            code, step = (
                ("Immutable", f"Keep that as it is, or delete the {kind} first")
                if is_fixed
                else ("Invalid", "Correct the manifest")
            )
            self.finding = Finding(code, self.finding.text, step)
        elif error.status == 409 and "Apply failed" in error.message:
            step = "Remove those fields from the manifest, or apply it with --force-conflicts"
            self.finding = Finding("FieldConflict", self.finding.text, step)


def _without_values(message: str, *, is_secret: bool) -> str:
    def shorten(found: re.Match[str]) -> str:
        may_be_secret = (
            is_secret or len(found[2]) > 70 or re.search(r"(patch|\.value|args|command)\S*$", found[1])
        )
        return found[0].removesuffix(found[2]) if may_be_secret else found[0]

    message = _QUOTED_STRUCTURE.sub("", _QUOTED_TEXT.sub(shorten, message))
    if " is invalid: " in message:
        message = message.partition("\n")[0]  # What follows is a diff of the two specs.
    return clip(public_message(message), 1000)


class _Resource(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _Resources(msgspec.Struct):
    resources: list[_Resource] = []


class Server:
    def __init__(self, api: Api) -> None:
        assert api.is_dry_run
        self._api, self._turns = api, asyncio.Semaphore(_AT_ONCE)
        self._served: dict[str, asyncio.Task[list[_Resource]]] = {}
        self._denied: dict[str, None] = {}
        self._unanswered: dict[str, None] = {}
        self.answered = self.skipped = 0

    def warnings(self) -> list[str]:
        """Returns one sentence for all that could not be asked."""
        causes = [f"not allowed to {listed(list(self._denied), most=4)}"] * bool(self._denied)
        causes += list(self._unanswered)[:1]
        if not causes:
            return []
        return [f"the server-side dry run is incomplete, so our own rules stand in: {'; '.join(causes)}"]

    async def kind_of(self, api_version: str, name: str) -> Kind | None:
        """Returns None if the server does not serve it."""
        if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?v\w+", api_version, re.ASCII):
            return None
        if api_version not in self._served:
            self._served[api_version] = asyncio.create_task(self._discover(api_version))
        found = (
            each for each in await self._served[api_version] if each.kind == name and "/" not in each.name
        )
        return next((Kind(name, api_version, each.name, each.namespaced) for each in found), None)

    async def _discover(self, api_version: str) -> list[_Resource]:
        try:
            body = await self._api.call("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
            return decode_answer(body, _Resources).resources
        except ApiError as error:
            if error.status == 404:
                return []
            raise self._not_asked(error, f"discover {api_version}") from None

    async def find(
        self, kind: Kind, namespace: str, name: str, *, only_metadata: bool = False
    ) -> Manifest | None:
        try:
            async with self._turns:
                return await find(self._api, kind, namespace, name, _accepted(kind, only_metadata))
        except ApiError as error:
            raise self._not_asked(error, f"get {kind.plural}") from None

    async def write(
        self,
        kind: Kind,
        namespace: str,
        body: Manifest,
        *,
        name: str = "",
        content_type: str = JSON,
        **params: str,
    ) -> Manifest:
        """Creates, or with a `name` patches. Raises `Refused` or `NotAsked`."""
        method, verb = ("PATCH", "patch") if name else ("POST", "create")
        path, accept = path_to(kind, namespace, name), _accepted(kind, False)
        try:
            async with self._turns:
                answer = await self._api.call(
                    method, path, body, params=params, content_type=content_type, accept=accept
                )
            stored = decode_answer(answer, dict[str, Any])
        except ApiError as error:
            is_unjudged = _NOT_ALLOWED.search(error.message) or "does not support dry run" in error.message
            if is_unjudged or error.status in (0, 401, 405, 429) or error.status > 500:
                raise self._not_asked(error, f"{verb} {kind.plural}") from None
            self.answered += 1
            raise Refused(error, kind.name) from None
        self.answered += 1
        return dict(without_nulls(stored))

    def _not_asked(self, error: ApiError, action: str) -> NotAsked:
        if error.status in (0, 401):
            raise UserError(f"cannot ask the cluster for a dry run: {error}; --no-dry-run does without")
        if error.status == 403:
            self._denied[action] = None
        else:
            self._unanswered[f"failed to {action}: {clip(public_message(error.message), 200)}"] = None
        return NotAsked()


def _accepted(kind: Kind, only_metadata: bool) -> str:
    """A Secret's data is never asked for."""
    return ONLY_METADATA if only_metadata or kind.name == "Secret" else JSON
