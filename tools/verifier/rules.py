"""Section 5: what a verifier that cannot ask accepts from one run of a signer.

Times are microseconds.
"""

from dataclasses import dataclass, field

from pdu import Message
from records import COMPACT, FAST, SHORT, TRI_LEAF_DIGEST, WINTERNITZ_DIGEST, Proof, Setup, Trees
from trees import bits_of, verify_tri_leaf, verify_winternitz
from wire import RefusedError, require, sha256

MAX_DELAY = 1_000_000
MOST_SETUPS, MOST_STORED = 8, 128


@dataclass(frozen=True)
class Verified:
    """A proof that holds under its setup."""

    proof: Proof
    run_time: int
    slack: int
    """How long after `run_time` the frame may have been sent."""
    next_offset: int
    next_slot: int | None

    @property
    def position(self) -> tuple[int, int, int]:
        return self.proof.number, self.proof.offset, self.proof.slot or 0


def short_message(setup: Setup, tick: int, message: Message) -> str:
    if setup.ticks is None or setup.baseline is None or message.sq_num is None:
        raise RefusedError("bad-proof")
    (baseline_hash, baseline_sq_num), value = setup.baseline, message.covered[message.sq_num]
    masked = bytearray(message.covered)
    masked[message.sq_num] = bytes(len(value))
    difference = int.from_bytes(value) - baseline_sq_num
    require(1 <= len(value) <= 8 and sha256(bytes(masked)) == baseline_hash, "bad-proof")
    require(0 <= difference <= 0xFFFF and tick < 1 << setup.ticks.width, "bad-proof")
    return f"{tick:0{setup.ticks.width}b}" + f"{difference:b}".lstrip("0")


def verify_digest(trees: Trees, proof: Proof, frame_hash: bytes) -> tuple[int, int | None]:
    """Returns the offset and the slot at which the next proof may start."""
    message = frame_hash + proof.stamp.to_bytes(4)
    if proof.form == FAST and trees.fast:
        return 0, trees.fast.verify(message, proof.tree_proof)
    if proof.form == COMPACT and trees.compact:
        return 0, trees.compact.verify(message, proof.tree_proof)
    bits = bits_of(message + proof.offset.to_bytes(4) + (proof.slot or 0).to_bytes(4))
    if proof.form == TRI_LEAF_DIGEST and trees.tri_leaf:
        return verify_tri_leaf(trees.tri_leaf, bits, proof.tree_proof), proof.slot
    if proof.form == WINTERNITZ_DIGEST and trees.winternitz:
        return proof.offset, verify_winternitz(trees.winternitz, bits, proof.tree_proof)
    raise RefusedError("no tree")


def verify(setup: Setup, proof: Proof, subject: Message | bytes) -> Verified:
    """Checks a proof of a message, or of the hash in a detached proof."""
    try:
        if proof.form != SHORT:
            frame_hash = sha256(subject.covered) if isinstance(subject, Message) else subject
            offset, slot = verify_digest(setup.trees, proof, frame_hash)
            elapsed = proof.stamp
            slack = 0
        elif setup.ticks and setup.trees.tri_leaf and isinstance(subject, Message):
            bits = short_message(setup, proof.stamp, subject)
            offset = verify_tri_leaf(setup.trees.tri_leaf, bits, proof.tree_proof)
            slot = None
            elapsed = proof.stamp * setup.ticks.length
            slack = setup.ticks.length
        else:
            raise RefusedError("no tree")
    except RefusedError as refusal:
        raise RefusedError("bad-proof") from refusal
    require(elapsed < setup.lifetime, "expired")
    return Verified(proof, setup.created + elapsed, slack, offset, slot)


@dataclass
class Run:
    """The setups, mark, anchor and stored detached proofs of one stream, key and run."""

    setups: dict[int, Setup] = field(default_factory=dict)
    number: int = 0
    offset: int = 0
    slot: int = 0
    anchor: tuple[int, int] | None = None
    last_delivery: int = -1
    stored: dict[tuple[int, int, int], tuple[bytes, Verified]] = field(default_factory=dict)

    def is_superseded(self, number: int) -> bool:
        full = len(self.setups) == MOST_SETUPS
        return number < self.number or (full and number < min(self.setups))

    def add(self, setup: Setup) -> None:
        self.setups[setup.number] = setup
        if len(self.setups) > MOST_SETUPS:
            del self.setups[min(self.setups)]

    def setup(self, number: int) -> Setup:
        require(number in self.setups, "replayed" if self.is_superseded(number) else "no-setup")
        return self.setups[number]

    def is_behind(self, proof: Proof) -> bool:
        if proof.number != self.number:
            return proof.number < self.number
        return proof.offset < self.offset or (proof.slot is not None and proof.slot < self.slot)

    def admit(self, verified: Verified, now: int) -> None:
        """Applies the rules of order and freshness."""
        require(not self.is_behind(verified.proof), "replayed")
        if self.anchor:
            arrival, run_time = self.anchor
            since = verified.run_time - run_time
            allowance = abs(since) * 200 // 1_000_000
            require(now - (arrival + since) <= MAX_DELAY + allowance + verified.slack, "stale")

    def store(self, frame_hash: bytes, verified: Verified) -> None:
        self.stored.setdefault(verified.position, (frame_hash, verified))
        if len(self.stored) > MOST_STORED:
            del self.stored[min(self.stored)]

    def deliver(self, verified: Verified, now: int) -> None:
        if verified.next_slot is not None:
            self.slot = verified.next_slot
        elif verified.proof.number != self.number:
            self.slot = 0
        self.number, self.offset = verified.proof.number, verified.next_offset
        self.anchor = self.anchor or (now, verified.run_time)
        self.last_delivery = now
        self.stored = {at: s for at, s in self.stored.items() if not self.is_behind(s[1].proof)}
