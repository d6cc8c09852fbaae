"""The routes that change things. Only the sandbox serves them."""

import asyncio
from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import ApiError
from debug_scheduler.model import kinds
from debug_scheduler.model.kinds import Kind
from debug_scheduler.reports.explanation import Fix
from debug_scheduler.sandbox import editing
from debug_scheduler.sandbox.fixing import carry_out
from debug_scheduler.sandbox.listing import listed_objects
from debug_scheduler.sandbox.locating import RefusedText
from debug_scheduler.sandbox.session import SandboxSession
from debug_scheduler.sandbox.targets import EditTarget
from debug_scheduler.web.backend import Backend
from debug_scheduler.web.pages import config_context
from debug_scheduler.web.rendering import Renderer, whole_number

LARGEST_IMPORT = 64 * 2**20
_LISTED = 100
_REFUSED = 422


class SandboxPages:
    def __init__(self, session: SandboxSession, backend: Backend, renderer: Renderer) -> None:
        self._session, self._backend, self._renderer = session, backend, renderer
        self._opened = editing.OpenedVersions()

    def routes(self) -> list[web.RouteDef]:
        handlers = {
            "/sandbox/new/{kind}": (self.new, self.create),
            "/sandbox/edit/{kind}/{name}": (self.edit, self.save),
            "/sandbox/delete/{kind}/{name}": (None, self.delete),
            "/sandbox/config": (self.edit_config, self.save_config),
            "/sandbox/weights": (None, self.save_weights),
            "/sandbox/fix/{namespace}/{name}": (None, self.fix),
            "/sandbox/export": (self.export, None),
            "/sandbox/import": (None, self.import_),
            "/sandbox/reset": (None, self.reset),
        }
        routes = [web.get("/sandbox", self.index)]
        for path, (get, post) in handlers.items():
            routes += [web.get(path, self._or_index(get or _to_index))]
            routes += [web.post(path, self._or_index(post))] if post else []
        return routes

    def _or_index(self, handler: Handler) -> Handler:
        """A failure is shown above the lists, from where the user can go on."""

        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                return await handler(request)
            except web.HTTPError as error:
                return await self.index(request, error.text or error.reason, error.status)
            except (UserError, ApiError) as error:
                return await self.index(request, error.message if isinstance(error, ApiError) else str(error))

        return handle

    async def index(self, request: web.Request, problem: str = "", status: int = _REFUSED) -> web.Response:
        fallback = editing.EDITABLE.get(request.match_info.get("kind", ""), kinds.NODE)
        kind = fallback if problem else _kind(request.query.get("kind", "Node"))
        search = request.query.get("q", "").strip().lower()
        everything = await listed_objects(self._session.api, kind)
        found = [each for each in everything if search in f"{each.namespace}/{each.name}"]
        survey = await self._backend.surveyor.survey() if kind is kinds.DEPLOYMENT else None
        return await self._renderer.page(
            request,
            "sandbox.html",
            status=status if problem else 200,
            kinds=editing.EDITABLE,
            kind=kind,
            objects=found[:_LISTED],
            total=len(found),
            findings=[each for each in survey.triage.findings if each.kind == kind.name]
            if survey and survey.triage
            else [],
            problem=problem,
            session=self._session,
        )

    async def new(self, request: web.Request) -> web.Response:
        kind = _kind(request.match_info["kind"])
        return await self._editor(request, f"New {kind.name}", await editing.starter(self._session.api, kind))

    async def create(self, request: web.Request) -> web.Response:
        kind, text = _kind(request.match_info["kind"]), await _yaml(request)
        try:
            await editing.create(self._session.api, text)
        except UserError as error:
            return await self._editor(request, f"New {kind.name}", text, error)
        raise _back_to(kind)

    async def edit(self, request: web.Request) -> web.Response:
        target = _target(request)
        return await self._editor(
            request, f"Edit {target}", await editing.text_of(self._session.api, target, self._opened)
        )

    async def save(self, request: web.Request) -> web.Response:
        target, text = _target(request), await _yaml(request)
        try:
            await editing.save(
                self._session.api, target, text, self._opened, anew="anew" in await request.post()
            )
        except UserError as error:
            return await self._editor(request, f"Edit {target}", text, error)
        raise _back_to(target.kind)

    async def delete(self, request: web.Request) -> web.Response:
        target = _target(request)
        try:
            await self._session.api.call("DELETE", target.path)
        except ApiError as error:
            if error.status != 404:  # Else it is gone, as was wanted.
                raise
        raise web.HTTPSeeOther(f"/sandbox?kind={target.kind.name}")

    async def edit_config(self, request: web.Request) -> web.Response:
        return await self._editor(request, "Edit the configuration", self._session.configuration_text())

    async def save_config(self, request: web.Request) -> web.Response:
        text = await _yaml(request)
        try:
            await self._session.configure(text, _field(await request.post(), "revision"))
        except UserError as error:
            return await self._editor(request, "Edit the configuration", text, error)
        raise web.HTTPSeeOther("/config?saved=1")

    async def save_weights(self, request: web.Request) -> web.Response:
        form, session = await request.post(), self._session
        try:
            weights = {
                k: whole_number(k, str(v), 0, 2**31 - 1)
                for k, v in form.items()
                if k not in ("profile", "revision")
            }
            await session.reweigh(weights, _field(form, "profile") or "", _field(form, "revision"))
        except (UserError, web.HTTPBadRequest) as error:
            context = config_context(session.service.scheduler.settings, session.own_profiles)
            problem = error.text if isinstance(error, web.HTTPBadRequest) else str(error)
            return await self._renderer.page(
                request, "config.html", status=_REFUSED, problem=problem, **context
            )
        raise web.HTTPSeeOther("/config?saved=1")

    async def fix(self, request: web.Request) -> web.Response:
        """It is worked out again, so that only a fix that holds now is carried out."""
        namespace, name = request.match_info["namespace"], request.match_info["name"]
        wanted, pod = _field(await request.post(), "fix"), await self._backend.pod(namespace, name)
        reading = await self._backend.surveyor.fresh()
        chosen = _named(wanted, await self._backend.fixes_for(pod, reading.snapshot) if pod else [])
        if chosen is None and (manifest := reading.snapshot.store.get(kinds.POD, name, namespace)):
            # A workload's page asks the reading, which may choose otherwise among equal nodes.
            chosen = _named(wanted, (await reading.ask(lambda evidence: evidence.explain(manifest))).fixes)
        if chosen is None:
            raise UserError(f"that fix no longer applies to {namespace}/{name}, so nothing was changed")
        await carry_out(self._session.api, chosen.steps, reading.snapshot.store)
        stays = await self._backend.pod(namespace, name) and not (pod and pod.controller)
        raise web.HTTPSeeOther(f"/pods/{namespace}/{name}" if stays else "/")

    async def export(self, request: web.Request) -> web.Response:
        snapshot = await self._session.export()
        return web.Response(
            body=await asyncio.to_thread(lambda: b"".join(snapshot.dump())),
            content_type="application/json",
            headers={"Content-Disposition": 'attachment; filename="snapshot.json"'},
        )

    async def import_(self, request: web.Request) -> web.Response:
        upload = (await request.clone(client_max_size=LARGEST_IMPORT).post()).get("file")
        if not isinstance(upload, web.FileField):
            return await self.index(request, "Choose a file to import.")
        with upload.file:
            await self._session.import_(upload.file, upload.filename)
        self._backend.forget()
        raise web.HTTPSeeOther("/sandbox" if self._session.notes else "/")

    async def reset(self, request: web.Request) -> web.Response:
        await self._session.reset()
        self._backend.forget()
        raise web.HTTPSeeOther("/")

    async def _editor(
        self, request: web.Request, title: str, text: str, error: UserError | None = None
    ) -> web.Response:
        return await self._renderer.page(
            request,
            "editor.html",
            status=_REFUSED if error else 200,
            title=title,
            text=text,
            problem=str(error or ""),
            line=error.line if isinstance(error, RefusedText) else None,
            revision=self._session.revision,
        )


async def _to_index(request: web.Request) -> web.Response:
    """The address of an action, opened again from the history."""
    raise web.HTTPSeeOther("/sandbox")


def _field(form: Mapping[str, object], name: str) -> str | None:
    return value if isinstance(value := form.get(name), str) else None


def _kind(name: str) -> Kind:
    if name not in editing.EDITABLE:
        raise web.HTTPNotFound(text=f"The page edits {', '.join(editing.EDITABLE)}. For {name}, use kubectl.")
    return editing.EDITABLE[name]


def _target(request: web.Request) -> EditTarget:
    kind = _kind(request.match_info["kind"])
    return EditTarget.of(kind, request.query.get("namespace", ""), request.match_info["name"])


def _back_to(kind: Kind) -> web.HTTPSeeOther:
    """To where the effect shows."""
    is_on_show = kind.name in ("Node", "Pod", "Deployment")
    return web.HTTPSeeOther("/" if is_on_show else f"/sandbox?kind={kind.name}")


async def _yaml(request: web.Request) -> str:
    text = (await request.post()).get("yaml")
    if not isinstance(text, str):
        raise web.HTTPBadRequest(text="The form has no field called yaml.")
    return text.replace("\r\n", "\n")


def _named(text: str | None, fixes: list[Fix]) -> Fix | None:
    return next((each for each in fixes if each.steps and "; and ".join(each.changes) == text), None)
