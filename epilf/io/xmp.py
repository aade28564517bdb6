"""Reads XMP, the XML metadata in which phones describe a photograph's depth."""

from collections.abc import Iterable
from xml.etree import ElementTree

_STANDARD = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED = b"http://ns.adobe.com/xmp/extension/\0"
_GUID, _CHUNK_HEADER = 32, 40  # bytes; the header also has a total length and an offset


def jpeg_packets(segments: Iterable[tuple[str, bytes]]) -> list[ElementTree.Element]:
    """Returns the XMP packets in a JPEG's application segments, as Pillow's `applist` has them.

    A packet that is too long for one segment comes in chunks (XMP Specification, part 3, 1.1.3.1).

    Raises:
        SyntaxError: if a packet that mentions depth is damaged.
    """
    packets, chunks = [], dict[bytes, dict[bytes, bytes]]()
    for _, data in segments:
        if data.startswith(_STANDARD):
            packets.append(data.removeprefix(_STANDARD))
        elif data.startswith(_EXTENDED):
            chunk = data.removeprefix(_EXTENDED)
            offset = chunk[_CHUNK_HEADER - 4 : _CHUNK_HEADER]  # big-endian, so it sorts as bytes
            chunks.setdefault(chunk[:_GUID], {})[offset] = chunk[_CHUNK_HEADER:]
    packets += [b"".join(parts[offset] for offset in sorted(parts)) for parts in chunks.values()]
    wanted = (p for p in packets if b"depth" in p.lower() or b"pixeldatainfo" in p or b"/dd/" in p)
    return [ElementTree.fromstring(packet.strip(b"\0 \r\n")) for packet in wanted]


def properties(roots: Iterable[ElementTree.Element], namespace: str = "") -> dict[str, str]:
    """Returns by name the properties whose namespace has `namespace` in it.

    XMP may write any property as an attribute or as an element. The first of a name counts.
    """
    found: dict[str, str] = {}
    for element in (element for root in roots for element in root.iter()):
        for key, value in (*element.attrib.items(), (element.tag, element.text or "")):
            space, _, name = key.rpartition("}")
            if namespace in space and value.strip():
                found.setdefault(name, value.strip())
    return found
