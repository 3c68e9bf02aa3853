"""Section 1: Ethernet headers, GOOSE and Sampled Values frames, and the extension."""

from dataclasses import dataclass, field, replace

from pdu import GOOSE, SV, Message, children, element_at, names
from records import stream_id
from wire import RefusedError, number_at, require

VLAN_TAGS = (0x8100, 0x88A8, 0x9100, 0x9200, 0x9300)
HSR_TAG, JUMBO_LLC, PRP_SUFFIX = 0x892F, 0x8870, b"\x88\xfb"
KINDS = {0x88B8: (1, GOOSE), 0x88BA: (2, SV)}


@dataclass
class Headers:
    ether_type: int = 0
    payload: int = 0
    """Where the bytes after the EtherType start."""
    tags_end: int = 12
    """Where the leading tags end."""
    sizes: list[int] = field(default_factory=list)
    """Where each 802.3 length and HSR size lies."""
    hsr: bool = False


def read_headers(frame: bytes) -> Headers:
    """Follows the headers. A frame that ends inside them gets EtherType 0."""
    headers, at = Headers(), 12
    while at + 2 <= len(frame):
        kind, leading = number_at(frame, at), at == headers.tags_end
        if kind in VLAN_TAGS:
            at += 4
        elif kind == HSR_TAG:
            headers.sizes.append(at + 2)
            headers.hsr = True
            at += 6
        elif (kind < 0x600 or kind == JUMBO_LLC) and is_snap(frame[at + 2 : at + 4]):
            if kind != JUMBO_LLC:
                headers.sizes.append(at)
            at, leading = at + 8, False
        else:
            headers.ether_type, headers.payload = kind, at + 2
            break
        if leading:
            headers.tags_end = at
    return headers


def is_snap(saps: bytes) -> bool:
    return len(saps) == 2 and all(sap in (0xAA, 0xAB) for sap in saps)


def crc_x25(data: bytes) -> int:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x8408 if crc & 1 else 0)
    return crc ^ 0xFFFF


def has_prp_trailer(frame: bytes, headers: Headers, past: int) -> bool:
    if len(frame) - 6 < past or not frame.endswith(PRP_SUFFIX):
        return False
    lan, size = divmod(number_at(frame, len(frame) - 4), 4096)
    starts = 12, headers.tags_end, headers.tags_end - 4
    return lan in (0xA, 0xB) and size in [(len(frame) - 2 - start) % 4096 for start in starts]


def extension_length(frame: bytes, headers: Headers, apdu_end: int) -> int:
    at = headers.payload
    length = number_at(frame, at + 4) & 0xFFF
    present = (
        6 <= length <= len(frame) - apdu_end
        and number_at(frame, at + 6) == crc_x25(frame[at - 2 : at + 6])
        and frame[apdu_end : apdu_end + 2] == b"LM"
        and frame[apdu_end + 2] < 0x10
    )
    return length if present else 0


def restore(frame: bytes, headers: Headers, start: int, length: int) -> bytes:
    restored = bytearray(frame[:start] + frame[start + length :])
    reserved = headers.payload + 4
    restored[reserved : reserved + 4] = frame[start + 2 : start + 6]
    restored[reserved] |= frame[reserved] & 0xF0
    prp = [len(restored) - 4] if has_prp_trailer(frame, headers, start + length) else []
    for at in headers.sizes + prp:
        size = int.from_bytes(restored[at : at + 2])
        restored[at : at + 2] = (size & 0xF000 | (size - length) & 0xFFF).to_bytes(2)
    return bytes(restored)


def read_plain(frame: bytes, headers: Headers) -> tuple[Message, int]:
    """Reads a frame as if it had no extension. Also returns where its APDU ends."""
    require(headers.ether_type in KINDS)
    (kind, tag), at = KINDS[headers.ether_type], headers.payload
    length_end = at + number_at(frame, at + 2)
    first = last = element_at(frame, at + 8)
    require(first.tag == tag)
    stream = stream_id(kind, frame[:6], frame[at : at + 2], names(frame, first)[0])
    while last.end < length_end and frame[last.end : last.end + 1] == bytes([tag]):
        last = element_at(frame, last.end)
        names(frame, last)
    apdu_end = max(last.end, length_end)

    prp = has_prp_trailer(frame, headers, apdu_end if apdu_end <= len(frame) else last.end)
    covered = frame[:12] + frame[headers.tags_end : len(frame) - (6 if prp else 0)]
    shift = headers.tags_end - 12
    fields = children(frame, first) if tag == GOOSE else []
    sq_num = next((slice(f.start - shift, f.end - shift) for f in fields if f.tag == 0x86), None)
    return Message(stream, covered, sq_num=sq_num, redundant=prp or headers.hsr), apdu_end


def read_message(frame: bytes, headers: Headers) -> Message:
    """Reads a frame whose EtherType is one of `KINDS`."""
    message, apdu_end = read_plain(frame, headers)
    length = extension_length(frame, headers, apdu_end)
    if not length:
        return message
    restored = restore(frame, headers, apdu_end, length)
    original, _ = read_plain(restored, read_headers(restored))
    if original.stream != message.stream:
        raise RefusedError("malformed")
    return replace(original, extension=frame[apdu_end + 6 : apdu_end + length], restored=restored)
