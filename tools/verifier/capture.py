"""Reading Ethernet frames and their times, in microseconds, from pcap and pcapng files."""

import gzip
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

Frames = Iterator[tuple[int, bytes]]
Read = Callable[[int], bytes]

PCAP_TICKS = {0xA1B2C3D4: 10**6, 0xA1B23C4D: 10**9}
SECTION = b"\x0a\x0d\x0d\x0a"
MOST_BYTES = 1 << 24


def read_capture(path: Path) -> Frames:
    with path.open("rb") as file:
        read = gzip.GzipFile(fileobj=file).read if file.peek(2)[:2] == b"\x1f\x8b" else file.read
        count = 0
        try:
            magic = read(4)
            for frame in pcapng(read) if magic == SECTION else pcap(magic, read):
                count += 1
                yield frame
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{str(path)!r}, after {count} frames: {error}") from error
        except (struct.error, IndexError) as error:
            raise ValueError(f"{str(path)!r}, after {count} frames: a damaged block") from error


def exactly(read: Read, size: int) -> bytes:
    if not 0 <= size <= MOST_BYTES:
        raise ValueError("a record has an impossible length")
    data = read(size)
    if len(data) < size:
        raise ValueError("the file is cut off")
    return data


def require_ethernet(link_type: int) -> None:
    if link_type != 1:
        raise ValueError(f"link type {link_type} is not Ethernet")


def pcap(magic: bytes, read: Read) -> Frames:
    order = ">" if magic.startswith(b"\xa1") else "<"
    ticks = PCAP_TICKS.get(int.from_bytes(magic if order == ">" else magic[::-1]))
    if ticks is None:
        raise ValueError("not a pcap or pcapng file")
    require_ethernet(struct.unpack(order + "16xI", exactly(read, 20))[0])
    while first := read(1):
        seconds, fraction, size = struct.unpack(order + "III4x", first + exactly(read, 15))
        yield seconds * 10**6 + fraction * 10**6 // ticks, exactly(read, size)


def interface(order: str, body: bytes) -> tuple[int, int, int]:
    """An interface's link type, ticks in a second, and time offset in seconds."""
    ticks, offset, at = 10**6, 0, 8
    while at + 4 <= len(body):
        code, size = struct.unpack_from(order + "HH", body, at)
        if code == 9:
            ticks = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
        elif code == 14:
            (offset,) = struct.unpack_from(order + "q", body, at + 4)
        at += 4 + size + -size % 4
    return struct.unpack_from(order + "H", body)[0], ticks, offset


def pcapng(read: Read) -> Frames:
    order, time, head = "<", 0, SECTION
    interfaces: list[tuple[int, int, int]] = []
    while head:
        head += exactly(read, 12 - len(head))
        if head.startswith(SECTION):
            order, interfaces = ">" if head[8] == 0x1A else "<", []
        kind, length = struct.unpack_from(order + "II", head)
        body = (head[8:] + exactly(read, length - 12))[:-4]
        if kind == 1:
            interfaces.append(interface(order, body))
        elif kind in (2, 6):
            layout = "H2xIII" if kind == 2 else "IIII"
            index, high, low, size = struct.unpack_from(order + layout, body)
            link_type, ticks, offset = interfaces[index]
            require_ethernet(link_type)
            time = (high << 32 | low) * 10**6 // ticks + offset * 10**6
            yield time, struct.unpack_from(f"{size}s", body, 20)[0]
        elif kind == 3:
            require_ethernet(interfaces[0][0])
            yield time, body[4 : 4 + struct.unpack_from(order + "I", body)[0]]
        head = read(4)
