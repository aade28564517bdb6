"""Starts the studio."""

import os
import socket
import tempfile
from pathlib import Path

from pydantic import Field

from epilf.errors import SettingError
from epilf.options import job
from epilf.perceptual.options import BackboneOptions

LOOPBACK = "127.0.0.1"


class Studio(BackboneOptions):
    """Holds the options of the studio."""

    port: int = Field(default=7860, ge=0, le=65535, description="to listen on; 0 takes a free one")
    browser: bool = Field(default=True, description="open the page; --nobrowser only prints where")


@job(Studio)
def studio(options: Studio) -> None:
    """Serves the studio to this machine alone until it is interrupted, then deletes its files."""
    try:
        listener = socket.create_server((LOOPBACK, options.port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SettingError(f"port {options.port}: {cause}; choose another with --port") from error
    with listener, tempfile.TemporaryDirectory(prefix="epilf-studio-") as temporary:
        folder = Path(temporary).resolve()
        # Gradio reads these as it is imported.
        os.environ |= {"GRADIO_TEMP_DIR": str(folder / "uploads"), "GRADIO_ANALYTICS_ENABLED": "0"}
        try:
            from epilf.studio.server import serve
        except ModuleNotFoundError as error:
            raise SettingError("for the studio, install epilf with its extra, [studio]") from error
        serve(listener, folder, options.given(BackboneOptions), options.browser)
