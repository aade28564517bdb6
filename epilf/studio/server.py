"""Runs the studio's web server, which answers the user's own page and nothing else."""

import logging
import socket
import threading
import webbrowser
from collections.abc import Mapping
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from epilf.studio.page import STYLE_SHEET, build_page
from epilf.studio.uploads import MAX_UPLOAD_BYTES
from epilf.studio.workspace import Workspaces

_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_FONTS, _MONOSPACED = ("system-ui", "sans-serif"), ("ui-monospace", "monospace")

log = logging.getLogger(__name__)


class OwnPageOnly:
    """Refuses requests from other sites, and bars the page from loading any, as ASGI middleware.

    Any site that the user visits can send requests to this machine, under its own name too.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Passes on a request whose `Host` and any `Origin` are the studio's own."""

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        is_own = scope["type"] == "lifespan" or self._is_own(Headers(scope=scope))
        app = self._app if is_own else PlainTextResponse("This is not the studio's page.", 403)
        await app(scope, receive, send_with_policy)

    def _is_own(self, headers: Headers) -> bool:
        host = headers.get("host")
        return host in self._hosts and headers.get("origin") in (None, f"http://{host}")


def serve(
    listener: socket.socket, folder: Path, network: Mapping[str, object], open_browser: bool
) -> None:
    """Answers on `listener` until interrupted. All files are kept within `folder`.

    `network` holds the options that choose the VGG.
    """
    (host, port), workspaces = listener.getsockname(), Workspaces(folder, network)
    gr.set_static_paths([workspaces.served])  # so that results are not copied to be served
    app = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        build_page(workspaces),
        "/",
        allowed_paths=[str(workspaces.served)],
        max_file_size=MAX_UPLOAD_BYTES,
        theme=gr.themes.Base(primary_hue="orange", font=_FONTS, font_mono=_MONOSPACED).set(
            block_info_text_color="*body_text_color"
        ),
        css=STYLE_SHEET,
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
    )
    address = f"http://{host}:{port}/"
    log.info("The studio is at %s until you press Ctrl+C", address)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(
        OwnPageOnly(app, port), log_level="critical", timeout_graceful_shutdown=1
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        workspaces.cancel_all()
