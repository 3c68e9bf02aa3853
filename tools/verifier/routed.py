"""Section 1: IP packets and the messages in UDP datagrams."""

import binascii
from dataclasses import dataclass, field, replace

from ethernet import HSR_TAG, Headers
from pdu import GOOSE, SV, Message, names, stated_element_at
from records import stream_id
from wire import Reader, RefusedError, number_at, require

IPV4, IPV6 = 0x0800, 0x86DD
UDP, IPV6_FRAGMENT, AUTHENTICATION = 17, 44, 51
IPV6_HEADERS = (0, 43, IPV6_FRAGMENT, AUTHENTICATION, 60, 135, 139, 140, 253, 254)
ELEMENTS = {0x81: (3, GOOSE), 0x82: (4, SV)}
ENCRYPTED_KINDS = {0xA1: 3, 0xA2: 4}


@dataclass(frozen=True)
class Packet:
    source: bytes
    destination: bytes
    protocol: int
    payload: bytes
    identification: bytes = b""
    offset: int = 0
    more: bool = False
    headers: bytes = b""
    """What a fragment's headers must have in common with the others'."""

    @property
    def is_fragment(self) -> bool:
        return self.more or self.offset > 0


def read_packet(frame: bytes, link: Headers) -> Packet | None:
    """Reads an IP packet up to its UDP or fragment header. Returns None for anything else."""
    ether_type, data = link.ether_type, frame[link.payload :]
    if ether_type in (IPV4, IPV6) and data:
        require(data[0] >> 4 == (4 if ether_type == IPV4 else 6))
    if ether_type == IPV4 and len(data) >= 20 and data[9] in (UDP, AUTHENTICATION):
        start, end, flags = (data[0] & 15) * 4, number_at(data, 2), number_at(data, 6)
        place = data[4:6] + data[9:10], (flags & 0x1FFF) * 8, bool(flags & 0x2000)
        packet = Packet(data[12:16], data[16:20], data[9], data[start:end], *place)
    elif ether_type == IPV6 and len(data) >= 40 and data[6] in (UDP, *IPV6_HEADERS):
        start, end = 40, 40 + number_at(data, 4)
        packet = Packet(data[8:24], data[24:40], data[6], data[start:end])
    else:
        return None
    require(20 <= start <= end <= len(data))
    found = skip_extensions(packet)
    if found and found.is_fragment:
        headers = frame[: link.payload + end - len(found.payload)]
        return replace(found, headers=common_headers(headers, link))
    return found


def common_headers(headers: bytes, link: Headers) -> bytes:
    """A fragment's headers, with zeros for what may differ between fragments."""
    common, ip = bytearray(headers), link.payload
    for at in link.sizes:
        if number_at(headers, at - 2) == HSR_TAG:
            common[at : at + 4] = bytes(4)
    if link.ether_type == IPV4:
        has_right_checksum = int.from_bytes(headers[ip:]) % 0xFFFF == 0
        common[ip + 1 : ip + 4], common[ip + 6 : ip + 8] = bytes(3), bytes(2)
        common[ip + 10 : ip + 12] = has_right_checksum.to_bytes(2)
    else:
        common[ip : ip + 2] = (number_at(headers, ip) & 0xF00F).to_bytes(2)
        common[ip + 4 : ip + 6] = common[-6:-4] = bytes(2)
    return bytes(common)


def skip_extensions(packet: Packet) -> Packet | None:
    skipped = IPV6_HEADERS if len(packet.source) == 16 else (AUTHENTICATION,)
    while not packet.is_fragment:
        data = packet.payload
        if packet.protocol not in (UDP, *skipped):
            return None
        require(len(data) >= 8)
        if packet.protocol == UDP:
            break
        size = (data[1] + 2) * 4 if packet.protocol == AUTHENTICATION else (data[1] + 1) * 8
        if packet.protocol == IPV6_FRAGMENT:
            size, place, more = 8, number_at(data, 2) & ~7, bool(data[3] & 1)
            packet = replace(packet, identification=data[4:8], offset=place, more=more)
        packet = replace(packet, protocol=data[0], payload=data[size:])
    return packet


@dataclass
class Reassembly:
    """The fragments of one IP packet, and the numbers of the frames that brought them."""

    since: int
    frames: list[int] = field(default_factory=list)
    parts: list[Packet] = field(default_factory=list)

    def joined(self) -> Packet | None:
        """The packet, once it is complete."""
        parts, end = sorted(self.parts, key=lambda part: part.offset), 0
        gap = False
        for part in parts:
            require(part.offset >= end and part.payload, "incomplete")
            require(part.headers == parts[0].headers, "incomplete")
            gap |= part.offset > end
            end = part.offset + len(part.payload)
        require(all(part.more for part in parts[:-1]), "incomplete")
        if gap or parts[-1].more:
            return None
        return replace(parts[0], payload=b"".join(part.payload for part in parts), more=False)


def is_session(data: bytes) -> bool:
    return len(data) > 4 and data[:2] == b"\x01\x40" and data[2] & 0xFC == 0xA0 and data[4] == 0x80


def is_synchrophasor(data: bytes) -> bool:
    size = int.from_bytes(data[2:4])
    whole = 16 <= size <= len(data) and data[0] == 0xAA
    return whole and binascii.crc_hqx(data[: size - 2], 0xFFFF) == number_at(data, size - 2)


def synchrophasor_stream(address: bytes, data: bytes) -> bytes:
    reader = Reader(data)
    while reader.at < len(data):
        sync, _type, size = reader.number(1), reader.number(1), reader.number(2)
        require(sync == 0xAA and size >= 16)
        reader.take(size - 4)
    return stream_id(5, address, data[4:6], b"")


def session_stream(address: bytes, data: bytes) -> bytes:
    version = number_at(data, 14)
    require(version in (1, 2))
    cipher = number_at(data, 22 if version == 1 else 26, 1)
    start = (28 if version == 1 else 27 + cipher) + 4
    try:
        return plain_stream(address, data, start, start + number_at(data, start - 4, 4))
    except RefusedError:
        if not cipher or len(data) <= start + 6 or is_element(data, start):
            raise
    require(data[2] in ENCRYPTED_KINDS, "unsupported")
    return stream_id(ENCRYPTED_KINDS[data[2]], address, bytes(2), b"(encrypted)")


def plain_stream(address: bytes, data: bytes, start: int, payload_end: int) -> bytes:
    first, end, stated_end = payload_element(address, data, start)
    last = start
    while not is_tagged_mac(data[end:]):
        try:
            last, (_, end, stated_end) = end, payload_element(address, data, end)
        except RefusedError:
            if is_trailer(data, end, payload_end if stated_end >= end else len(data)):
                break
            if data[last] == 0x82 and stated_end < end and is_tagged_mac(data[stated_end:]):
                break
            raise
    return first


def payload_element(address: bytes, data: bytes, at: int) -> tuple[bytes, int, int]:
    """An element's first stream, where its PDU ends, and where its length says that it does."""
    require(number_at(data, at, 1) not in (0x83, 0x84), "unsupported")
    require(data[at] in ELEMENTS)
    (kind, tag), stated_end = ELEMENTS[data[at]], at + 6 + number_at(data, at + 4)
    pdu = stated_element_at(data, at + 6)
    require(pdu.tag == tag)
    try:
        require(pdu.end <= len(data) and abs(stated_end - pdu.end) <= 6)
        name = names(data, pdu)[0]
    except RefusedError:
        is_overstated = tag == SV and pdu.start <= stated_end < pdu.end <= stated_end + 8
        require(is_overstated and stated_end <= len(data) and is_tagged_mac(data[stated_end:]))
        pdu = replace(pdu, end=stated_end)
        name = names(data, pdu)[0]
    return stream_id(kind, address, data[at + 2 : at + 4], name), pdu.end, stated_end


def is_element(data: bytes, at: int) -> bool:
    try:
        payload_element(b"", data, at)
    except RefusedError:
        return False
    return True


def is_tagged_mac(data: bytes) -> bool:
    return len(data) <= 34 and data[:1] in (b"", b"\x85")


def is_trailer(data: bytes, at: int, earliest_bare_mac: int) -> bool:
    """Whether a MAC with no tag, or padding and any MAC, starts at `at`."""

    def is_bare_mac(start: int) -> bool:
        mac = data[start:]
        if start < earliest_bare_mac or len(mac) not in (8, 10, 16, 32):
            return False
        return not (
            mac[0] in ELEMENTS and ELEMENTS[mac[0]][1] == mac[6] and number_at(mac, 4) <= 40
        )

    mac = at + 2 + int.from_bytes(data[at + 1 : at + 2])
    is_padded = (
        data[at] == 0xAF and mac <= len(data) and not {GOOSE, SV, *ELEMENTS} & set(data[at:mac])
    )
    return is_bare_mac(at) or (is_padded and (is_tagged_mac(data[mac:]) or is_bare_mac(mac)))


def read_message(packet: Packet, protected_ports: set[int]) -> Message | None:
    """Reads a whole UDP packet. Returns None if it is other traffic."""
    udp, data = packet.payload, packet.payload[8:]
    protected = number_at(udp, 2) in protected_ports
    if not (protected or is_session(data) or is_synchrophasor(data)):
        return None
    require(number_at(udp, 4) == len(udp))
    if is_session(data):
        stream = session_stream(packet.destination, data)
    elif data.startswith(b"\xaa"):
        stream = synchrophasor_stream(packet.destination, data)
    else:
        raise RefusedError("malformed")
    return Message(stream, packet.source + packet.destination + udp[:6] + data)
