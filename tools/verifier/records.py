"""Sections 3 and 4: the layout of records and frame proofs."""

from dataclasses import dataclass

from keys import Key
from trees import Tree
from wire import Reader, RefusedError, require, sha256

MOST_BYTES = 8000
SHORT, TRI_LEAF_DIGEST, WINTERNITZ_DIGEST = 1, 2, 3


@dataclass(frozen=True)
class Signed:
    key_id: bytes
    body: bytes
    signature: bytes

    def check(self, key: Key) -> None:
        require(self.key_id == key.id, "untrusted-key")
        key.check(self.body, self.signature)


@dataclass(frozen=True)
class Setup(Signed):
    algorithm: int
    stream: bytes
    run: bytes
    number: int
    created: int
    lifetime: int
    tick_length: int
    tick_width: int
    baseline: tuple[bytes, int] | None
    tri_leaf: Tree | None
    winternitz: Tree | None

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


def read_proof(reader: Reader) -> Proof:
    form, key_id, run, number = reader.number(1), reader.take(8), reader.take(8), reader.number(8)
    require(form in (SHORT, TRI_LEAF_DIGEST, WINTERNITZ_DIGEST))
    stamp = reader.number(2 if form == SHORT else 4)
    other = None if form == SHORT else reader.number(4)
    tree_proof = reader.rest()
    own = int.from_bytes(tree_proof[:4])
    offset, slot = (other or 0, own) if form == WINTERNITZ_DIGEST else (own, other)
    return Proof(form, key_id, run, number, stamp, offset, slot, tree_proof)


def read_extension(contents: bytes) -> Proof:
    reader = Reader(contents)
    require(reader.number(1) == 1, "version")
    return read_proof(reader)


def read_tree(reader: Reader, widths: set[int], heights: range) -> Tree | None:
    width = reader.number(1)
    if width == 0:
        return None
    tree = Tree(reader.number(1), reader.take(width), reader.take(width))
    require(width in widths and tree.height in heights)
    return tree if width == 16 else None


def read_setup(reader: Reader) -> Setup:
    key_id, context = reader.take(8), Reader(reader.take(reader.number(2)))
    trees = read_tree(reader, {16, 32}, range(2, 23)), read_tree(reader, {16}, range(1, 17))
    signed = key_id, reader.data[: reader.at], reader.rest()
    algorithm, stream, run = context.number(1), read_stream(context), context.take(8)
    number, created, _wall_time = context.number(8), context.number(8), context.number(8)
    lifetime, tick_length, tick_width = context.number(4), context.number(4), context.number(1)
    _tickets, has_baseline = context.take(32), context.number(1)
    baseline = (context.take(32), context.number(8)) if has_baseline else None
    context.end()
    require(1 <= tick_length <= 1_000_000 and 1 <= tick_width <= 16 and has_baseline <= 1)
    timing = created, lifetime, tick_length, tick_width
    return Setup(*signed, algorithm, stream, run, number, *timing, baseline, *trees)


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
    require(len(data) <= MOST_BYTES and reader.take(5) == b"LoMoS")
    require(reader.number(1) == 1, "version")
    match reader.number(1):
        case 1:
            return read_setup(reader)
        case 2:
            return read_answer(reader)
        case 3:
            fields = reader.take(8), read_stream(reader), reader.take(4), reader.take(16)
            reader.end()
            return Challenge(*fields)
        case 4:
            detached = Detached(read_stream(reader), reader.take(32), read_proof(reader))
            require(detached.proof.form != SHORT)
            return detached
        case 5:
            return read_fragment(reader)
    raise RefusedError("malformed")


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
