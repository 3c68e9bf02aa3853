"""protocol-trees.md, "Format 1": checking a proof against the root of a tree.

A message is a string of the characters 0 and 1.
"""

from dataclasses import dataclass

from wire import Reader, require, sha256

BREAK = 2
CHAINS = 35


def bits_of(data: bytes) -> str:
    return "".join(f"{byte:08b}" for byte in data)


def read_slot(proof: bytes, height: int, length: int) -> tuple[int, Reader]:
    """Checks the slot and the length of a proof, and returns the slot and what follows it."""
    require(len(proof) >= 4, "proof-length")
    reader = Reader(proof)
    slot = reader.number(4)
    require(slot < 1 << height, "out-of-range")
    require(len(proof) == length, "proof-length")
    return slot, reader


@dataclass(frozen=True)
class Tree:
    height: int
    seed: bytes
    root: bytes

    @property
    def width(self) -> int:
        return len(self.seed)

    def hash(self, *parts: bytes) -> bytes:
        return sha256(self.seed.ljust(64, b"\0"), *parts)[: self.width]

    def t(self, data: bytes, role: int, level: int, index: int) -> bytes:
        return self.hash(data, bytes([role, level]), index.to_bytes(5))

    def f(self, kind: int, a: int, b: int, c: int, data: bytes) -> bytes:
        address = b"\6" + bytes(8) + bytes([kind]) + a.to_bytes(4) + b.to_bytes(4) + c.to_bytes(4)
        return self.hash(address, data)

    def digest(self, message: str, randomizer: bytes, position: int) -> bytes:
        padded = bytes(int(message[i : i + 8].ljust(8, "0"), 2) for i in range(0, len(message), 8))
        return self.t(randomizer + self.root + padded, 4, len(message) % 8, position)


def verify_tri_leaf(tree: Tree, message: str, proof: bytes) -> int:
    """Returns the offset at which the next proof may start."""
    n = tree.width
    raw = 1 <= len(message) <= 8 * n
    leaves = len(message) + 2 if raw else 8 * n + 3
    require(len(proof) >= 4, "proof-length")
    reader = Reader(proof)
    first = reader.number(4)
    last = first + leaves - 1
    require(last < 1 << tree.height, "out-of-range")
    siblings = sum((first >> level & 1) + (~last >> level & 1) for level in range(tree.height))
    require(len(proof) == 4 + n * ((0 if raw else 1) + 3 * leaves + siblings), "proof-length")

    bits = message if raw else bits_of(tree.digest(message, reader.take(n), first)) + "0"
    nodes = []
    for leaf, symbol in enumerate([BREAK, *map(int, bits), BREAK], first):
        values = [reader.take(n) for _ in range(3)]
        values[symbol] = tree.t(values[symbol], 1, 0, 3 * leaf + symbol)
        nodes.append(tree.t(b"".join(values), 2, 0, leaf))
    for level in range(tree.height):
        if first >> level & 1:
            nodes.insert(0, reader.take(n))
        if not last >> level & 1:
            nodes.append(reader.take(n))
        pairs = enumerate(zip(nodes[::2], nodes[1::2], strict=True), first >> (level + 1))
        nodes = [tree.t(left + right, 3, level + 1, index) for index, (left, right) in pairs]
    require(nodes == [tree.root], "bad-proof")
    return last


def verify_winternitz(tree: Tree, message: str, proof: bytes) -> int:
    """Returns the slot that the next proof may use."""
    slot, reader = read_slot(proof, tree.height, 4 + 16 * (1 + CHAINS + tree.height))
    digits = [int(nibble, 16) for nibble in tree.digest(message, reader.take(16), slot).hex()]
    digits += [int(nibble, 16) for nibble in f"{sum(15 - digit for digit in digits):03x}"]
    ends = b""
    for chain, digit in enumerate(digits):
        value = reader.take(16)
        for step in range(digit, 15):
            value = tree.f(0, slot, chain, step, value)
        ends += value
    node = tree.f(1, slot, 0, 0, ends)
    for level in range(tree.height):
        sibling = reader.take(16)
        pair = sibling + node if slot >> level & 1 else node + sibling
        node = tree.f(2, 0, level + 1, slot >> (level + 1), pair)
    require(node == tree.root, "bad-proof")
    return slot + 1
