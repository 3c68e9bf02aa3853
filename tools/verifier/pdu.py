"""Section 1: the names in a GOOSE or Sampled Values PDU, and what makes up a message."""

from dataclasses import dataclass

from wire import number_at, require

GOOSE, SV = 0x61, 0x60


@dataclass(frozen=True)
class Message:
    """What a verifier needs from a frame or datagram."""

    stream: bytes
    covered: bytes
    extension: bytes | None = None
    restored: bytes | None = None
    """The frame without its extension, if it had one."""
    sq_num: slice | None = None
    """Where sqNum's value lies in the covered bytes of a GOOSE frame on Ethernet."""
    redundant: bool = False
    """Whether it has a PRP trailer or an HSR tag."""


@dataclass(frozen=True)
class Element:
    tag: int
    start: int
    end: int


def element_at(data: bytes, at: int) -> Element:
    element = stated_element_at(data, at)
    require(element.end <= len(data))
    return element


def stated_element_at(data: bytes, at: int) -> Element:
    """An element as its length has it, which may go past the data."""
    tag, length, start = number_at(data, at, 1), number_at(data, at + 1, 1), at + 2
    require(tag & 0x1F != 0x1F and length != 0x80)
    if length > 0x80:
        size = length - 0x80
        length, start = number_at(data, start, size), start + size
    return Element(tag, start, start + length)


def children(data: bytes, parent: Element) -> list[Element]:
    found, at = [], parent.start
    while at < parent.end:
        found.append(element_at(data, at))
        at = found[-1].end
    require(at == parent.end)
    return found


def names(data: bytes, pdu: Element) -> list[bytes]:
    """Every gocbRef or svID in a PDU: at least one."""
    holders = [pdu]
    if pdu.tag == SV:
        sequences = [child for child in children(data, pdu) if child.tag == 0xA2]
        holders = [asdu for sequence in sequences for asdu in children(data, sequence)]
    found = []
    for holder in holders:
        fields = children(data, holder)
        tags = {field.tag for field in fields}
        require(0x80 in tags and 0xA0 not in tags)
        found += [data[field.start : field.end] for field in fields if field.tag == 0x80]
    require(found and max(map(len, found)) <= 160)
    return found
