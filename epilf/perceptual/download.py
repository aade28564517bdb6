"""Fetches some tensors of a safetensors file on Hugging Face, by byte range."""

import json
from collections.abc import Collection
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors.numpy
from huggingface_hub.utils import build_hf_headers

from epilf.io.atomic import write_bytes
from epilf.progress import progress_bar

_PIECE_BYTES = 2**21
_LENGTH_BYTES = 8  # the file starts with the length of its JSON header


def download_tensors(repository: str, name: str, wanted: Collection[str], target: Path) -> None:
    """Saves the `wanted` tensors, which are float32, as a safetensors file of their own."""
    url = huggingface_hub.hf_hub_url(repository, name)

    def read(start: int, stop: int) -> bytes:
        headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}"}
        timeout = huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
        response = huggingface_hub.get_session().get(url, headers=headers, timeout=timeout)
        response.raise_for_status()
        if len(response.content) != stop - start:
            raise OSError("the server does not send byte ranges")
        return response.content

    data = _LENGTH_BYTES + int.from_bytes(read(0, _LENGTH_BYTES), "little")
    header = json.loads(read(_LENGTH_BYTES, data))
    spans = {key: [data + offset for offset in header[key]["data_offsets"]] for key in wanted}
    total, tensors = sum(stop - start for start, stop in spans.values()), {}
    with progress_bar(f"Downloading {total / 1e6:.0f} MB of {repository}", total) as advance:
        for key, (start, stop) in spans.items():
            pieces = []
            for at in range(start, stop, _PIECE_BYTES):
                pieces.append(read(at, min(at + _PIECE_BYTES, stop)))
                advance(len(pieces[-1]))
            tensors[key] = np.frombuffer(b"".join(pieces), "<f4").reshape(header[key]["shape"])
    write_bytes(target, safetensors.numpy.save(tensors))
