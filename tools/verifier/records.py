"""Sections 3 and 4: the layout of records and frame proofs."""

from dataclasses import dataclass

from compact import CompactKey
from fast import FastTree
from keys import Key
from trees import Tree
from wire import Reader, require, sha256

MOST_BYTES = 8000
SHORT, TRI_LEAF_DIGEST, WINTERNITZ_DIGEST, FAST, COMPACT = 1, 2, 3, 4, 5
# What each version has, and why it refuses any other type or form.
TYPES = {1: (1, 2, 3, 4, 5), 2: (1, 4)}
FORMS = {1: (SHORT, TRI_LEAF_DIGEST, WINTERNITZ_DIGEST), 2: (FAST, COMPACT)}
UNKNOWN_CODE = {1: "malformed", 2: "version"}


@dataclass(frozen=True)
class Signed:
    key_id: bytes
    body: bytes
    signature: bytes

    def check(self, key: Key) -> None:
        require(self.key_id == key.id, "untrusted-key")
        key.check(self.body, self.signature)


@dataclass(frozen=True)
class Trees:
    """A setup of format 1 has up to two of the first kinds, and one of format 2 one of the rest."""

    tri_leaf: Tree | None = None
    winternitz: Tree | None = None
    fast: FastTree | None = None
    compact: CompactKey | None = None


@dataclass(frozen=True)
class Ticks:
    length: int
    width: int


@dataclass(frozen=True)
class Setup(Signed):
    algorithm: int
    stream: bytes
    run: bytes
    number: int
    created: int
    lifetime: int
    ticks: Ticks | None
    baseline: tuple[bytes, int] | None
    trees: Trees

    def check(self, key: Key) -> None:
        super().check(key)
        require(self.algorithm == key.algorithm, "bad-signature")


@dataclass(frozen=True)
class Answer(Signed):
    run: bytes
    run_time: int
    echoes: list[bytes]


@dataclass(frozen=True)
class Challenge:
    key_id: bytes
    stream: bytes
    handle: bytes
    nonce: bytes

    def echo(self) -> bytes:
        return self.handle + sha256(b"LoMoS echo", self.nonce, self.stream)[:16]


@dataclass(frozen=True)
class Proof:
    form: int
    key_id: bytes
    run: bytes
    number: int
    stamp: int
    """The tick in form 1, and otherwise the elapsed time."""
    offset: int
    slot: int | None
    tree_proof: bytes


@dataclass(frozen=True)
class Detached:
    stream: bytes
    frame_hash: bytes
    proof: Proof


@dataclass(frozen=True)
class Fragment:
    index: int
    hashes: tuple[bytes, ...]
    part: bytes


Record = Setup | Answer | Challenge | Detached | Fragment


def stream_id(kind: int, address: bytes, appid: bytes, name: bytes) -> bytes:
    return bytes([kind, len(address)]) + address + appid + bytes([len(name)]) + name


def read_stream(reader: Reader) -> bytes:
    kind = reader.number(1)
    address, appid = reader.take(reader.number(1)), reader.take(2)
    name = reader.take(reader.number(1))
    require(1 <= kind <= 5 and len(address) in ((6,) if kind <= 2 else (4, 16)))
    require(len(name) <= (0 if kind == 5 else 160))
    return stream_id(kind, address, appid, name)


def read_version(reader: Reader) -> int:
    version = reader.number(1)
    require(version in TYPES, "version")
    return version


def read_proof(reader: Reader, version: int) -> Proof:
    form = reader.number(1)
    require(form in FORMS[version], UNKNOWN_CODE[version])
    key_id = reader.take(8)
    run = reader.take(8)
    number = reader.number(8)
    stamp = reader.number(2 if form == SHORT else 4)
    other = reader.number(4) if form in (TRI_LEAF_DIGEST, WINTERNITZ_DIGEST) else None
    tree_proof = reader.rest()
    own = int.from_bytes(tree_proof[:4])
    offset, slot = (own, other) if form in (SHORT, TRI_LEAF_DIGEST) else (other or 0, own)
    return Proof(form, key_id, run, number, stamp, offset, slot, tree_proof)


def read_extension(contents: bytes) -> Proof:
    reader = Reader(contents)
    return read_proof(reader, read_version(reader))


def read_tree(reader: Reader, widths: set[int], heights: range) -> Tree | None:
    width = reader.number(1)
    if width == 0:
        return None
    tree = Tree(reader.number(1), reader.take(width), reader.take(width))
    require(width in widths and tree.height in heights)
    return tree if width == 16 else None


def read_trees(reader: Reader, version: int) -> Trees:
    if version == 1:
        tri_leaf = read_tree(reader, {16, 32}, range(2, 23))
        return Trees(tri_leaf, winternitz=read_tree(reader, {16}, range(1, 17)))
    construction = reader.number(1)
    require(construction in (FAST, COMPACT), "version")
    height = reader.number(1)
    require(1 <= height <= 16)
    if construction == FAST:
        return Trees(fast=FastTree(height, reader.take(16), reader.take(16)))
    return Trees(compact=CompactKey(height, reader.take(32)))


def read_ticks(context: Reader) -> Ticks:
    ticks = Ticks(context.number(4), context.number(1))
    require(1 <= ticks.length <= 1_000_000 and 1 <= ticks.width <= 16)
    return ticks


def read_baseline(context: Reader) -> tuple[bytes, int] | None:
    has_baseline = context.number(1)
    require(has_baseline <= 1)
    return (context.take(32), context.number(8)) if has_baseline else None


def read_setup(reader: Reader, version: int) -> Setup:
    key_id = reader.take(8)
    context = Reader(reader.take(reader.number(2)))
    trees = read_trees(reader, version)
    signed = key_id, reader.data[: reader.at], reader.rest()
    algorithm = context.number(1)
    stream = read_stream(context)
    run = context.take(8)
    number = context.number(8)
    created = context.number(8)
    _wall_time = context.number(8)
    lifetime = context.number(4)
    ticks = read_ticks(context) if version == 1 else None
    _ticket_and_stub = context.take(32)
    baseline = read_baseline(context) if version == 1 else None
    context.end()
    return Setup(*signed, algorithm, stream, run, number, created, lifetime, ticks, baseline, trees)


def read_answer(reader: Reader) -> Answer:
    key_id, run, run_time = reader.take(8), reader.take(8), reader.number(8)
    echoes = [reader.take(20) for _ in range(reader.number(1))]
    require(1 <= len(echoes) <= 64)
    return Answer(key_id, reader.data[: reader.at], reader.rest(), run, run_time, echoes)


def read_fragment(reader: Reader) -> Fragment:
    index, count = reader.number(1), reader.number(1)
    require(2 <= count <= 32 and index < count)
    fragment = Fragment(index, tuple(reader.take(8) for _ in range(count)), reader.rest())
    require(sha256(fragment.part)[:8] == fragment.hashes[index])
    return fragment


def read_record(data: bytes) -> Record:
    reader = Reader(data)
    require(reader.take(5) == b"LoMoS")
    version = read_version(reader)
    kind = reader.number(1)
    require(kind in TYPES[version], UNKNOWN_CODE[version])
    require(len(data) <= MOST_BYTES)
    match kind:
        case 1:
            return read_setup(reader, version)
        case 2:
            return read_answer(reader)
        case 3:
            fields = reader.take(8), read_stream(reader), reader.take(4), reader.take(16)
            reader.end()
            return Challenge(*fields)
        case 4:
            detached = Detached(read_stream(reader), reader.take(32), read_proof(reader, version))
            require(detached.proof.form != SHORT)
            return detached
        case _:
            return read_fragment(reader)


class Joiner:
    """Reads records, joining those that come in fragments."""

    MOST_SETS = 256

    def __init__(self) -> None:
        self.sets: dict[tuple[bytes, ...], dict[int, bytes]] = {}

    def read(self, data: bytes) -> Record | None:
        record = read_record(data)
        if not isinstance(record, Fragment):
            return record
        parts = self.sets.setdefault(record.hashes, {})
        parts[record.index] = record.part
        if len(parts) < len(record.hashes):
            if len(self.sets) > self.MOST_SETS:
                del self.sets[next(iter(self.sets))]
            return None
        del self.sets[record.hashes]
        whole = read_record(b"".join(parts[index] for index in sorted(parts)))
        require(isinstance(whole, Setup | Answer | Detached))
        return whole
