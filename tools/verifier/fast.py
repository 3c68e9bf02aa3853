"""protocol-trees.md, "Fast tree": a Winternitz tree over BLAKE3, with digits of a constant sum."""

from dataclasses import dataclass
from functools import cache

from blake3 import blake3

from trees import CHAINS, read_slot
from wire import require

LAST_STEP, DISTANCE_SUM, CHAINS_IN_GROUP = 15, 185, 7
CHAIN, GROUP, LEAF, NODE, DIGEST = range(5)


def address(role: int, level: int, part: int, index: int) -> bytes:
    return bytes([32 * role + level, part]) + index.to_bytes(2, "little")


@cache
def ways(count: int, total: int) -> int:
    """The number of vectors of `count` distances that sum to `total`."""
    if count == 0 or total < 0:
        return int(total == 0)
    return sum(ways(count - 1, total - distance) for distance in range(LAST_STEP + 1))


def digits_of(digest: bytes) -> list[int]:
    index = int.from_bytes(digest)
    total = DISTANCE_SUM
    digits = []
    for chains_after in reversed(range(CHAINS)):
        distance = 0
        while index >= (skipped := ways(chains_after, total - distance)):
            index -= skipped
            distance += 1
        digits.append(LAST_STEP - distance)
        total -= distance
    return digits


@dataclass(frozen=True)
class FastTree:
    height: int
    seed: bytes
    root: bytes

    def hash(self, data: bytes, at: bytes) -> bytes:
        return blake3(data + at, key=self.seed + bytes(16)).digest(16)

    def digest(self, randomizer: bytes, message: bytes, slot: int) -> bytes:
        data = randomizer + message + address(DIGEST, 0, 0, slot)
        return blake3(data, key=self.seed + self.root).digest(16)

    def leaf(self, slot: int, ends: list[bytes]) -> bytes:
        groups = b""
        for group, first in enumerate(range(0, CHAINS, CHAINS_IN_GROUP)):
            data = b"".join(ends[first : first + CHAINS_IN_GROUP])
            groups += self.hash(data, address(GROUP, 0, group, slot))
        return self.hash(groups, address(LEAF, 0, 0, slot))

    def verify(self, message: bytes, proof: bytes) -> int:
        """Returns the slot that the next proof may use."""
        slot, reader = read_slot(proof, self.height, 4 + 16 * (1 + CHAINS + self.height))
        ends = []
        for chain, digit in enumerate(digits_of(self.digest(reader.take(16), message, slot))):
            value = reader.take(16)
            for step in range(digit, LAST_STEP):
                value = self.hash(bytes(32) + value, address(CHAIN, step, chain, slot))
            ends.append(value)
        node = self.leaf(slot, ends)
        for level in range(self.height):
            sibling = reader.take(16)
            pair = sibling + node if slot >> level & 1 else node + sibling
            node = self.hash(pair, address(NODE, level + 1, 0, slot >> (level + 1)))
        require(node == self.root, "bad-proof")
        return slot + 1
