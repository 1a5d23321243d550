"""The routes and the server."""

import socket
import tempfile
import zipfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, RedirectResponse
from nicegui import app, ui
from starlette.background import BackgroundTask

from gpstudio.locales import Language
from gpstudio.web.guard import SameOriginGuard
from gpstudio.web.jobs import Job
from gpstudio.web.lazy_import import import_page
from gpstudio.web.page_context import ASSETS, PageContext
from gpstudio.web.pages import home, job, result
from gpstudio.web.store import Result, Store

Page = Callable[[PageContext, str], Awaitable[None]]

# A report may come from someone else's folder, so it runs nothing and is not of our origin.
_SANDBOX = {"Content-Security-Policy": "sandbox; default-src 'self' data: 'unsafe-inline'"}


def serve(listener: socket.socket, root: Path, language: Language) -> None:
    """Serve until Ctrl+C. No job outlives the server."""
    store, site = Store(root), FastAPI(openapi_url=None)
    jobs: dict[str, Job] = {}
    site.get("/")(lambda: RedirectResponse(f"/{language}"))
    _add_downloads(site, store)
    pages: list[tuple[str, Page]] = [
        ("", home.show),
        ("/table/{key}", partial(_imported, "table")),
        ("/design", partial(_imported, "design")),
        ("/job/{key}", job.show),
        ("/result/{key}", result.show),
    ]
    for path, page in pages:
        for each in ("zh", "en"):
            _add_page(each, path, page, store, jobs)
    app.on_shutdown(lambda: _stop(jobs))
    ui.run_with(
        site,
        title="gpstudio",
        favicon=ASSETS / "icon.svg",
        tailwind=False,
        gzip_middleware_factory=None,
        binding_refresh_interval=None,
        reconnect_timeout=60,  # reading a long workbook keeps the server from answering pings
    )
    guarded = SameOriginGuard(site, listener.getsockname()[1])
    config = uvicorn.Config(
        guarded, log_level="warning", ws="wsproto", proxy_headers=False, timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _add_page(
    language: Language, path: str, page: Page, store: Store, jobs: dict[str, Job]
) -> None:
    @ui.page(
        f"/{language}{path}", language="zh-CN" if language == "zh" else "en-US", response_timeout=60
    )
    async def build(request: Request) -> None:
        path = request.url.path.removeprefix(f"/{language}")
        context = PageContext(language, path, request.query_params.get("state", ""), store, jobs)
        with context.layout():
            await page(context, request.path_params.get("key", ""))


async def _imported(name: str, context: PageContext, key: str) -> None:
    await (await import_page(name)).show(context, key)


def _stop(jobs: dict[str, Job]) -> None:
    for each in jobs.values():
        each.cancel()
    for each in jobs.values():
        each.wait()


def _add_downloads(site: FastAPI, store: Store) -> None:
    def found(key: str) -> Result:
        if (saved := store.result(key)) is None:
            raise HTTPException(404)
        return saved

    @site.get("/files/{key}/{name}")
    def file(key: str, name: str) -> FileResponse:
        if (path := found(key).files().get(name)) is None:
            raise HTTPException(404)
        shown = "inline" if path.suffix in (".png", ".html") else "attachment"
        return FileResponse(path, headers=_SANDBOX, filename=name, content_disposition_type=shown)

    @site.get("/zip/{key}")
    def archive(key: str) -> FileResponse:
        saved, scratch = found(key), tempfile.TemporaryDirectory()
        path = Path(scratch.name) / "result.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for name, member in saved.files().items():
                packed.write(member, f"{saved.folder.name}/{name}")
        tidy = BackgroundTask(scratch.cleanup)
        return FileResponse(path, filename=f"{saved.folder.name}.zip", background=tidy)
