"""Section 5: judging the frames of a capture, with every key trusted for every stream."""

from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import ethernet
import routed
from keys import Key
from pdu import Message
from records import Detached, Joiner, Proof, Setup, read_extension
from rules import MAX_DELAY, Run, Verified, verify
from wire import Reader, RefusedError, number_at, require, sha256

RECORD_ETHER_TYPE, RECORD_PORT, PROTECTED_PORTS = 0x88B5, 48850, {102, 4713}
MOST_RUNS, MOST_HELD, MOST_FRAGMENTS = 4, 2048, 128
TWIN_WINDOW, MOST_RECENT = 400_000, 16
END_OF_TIME = 1 << 128
DELIVERED = "delivered"


@dataclass(frozen=True)
class Verdict:
    frame: int
    """The frame's number in the capture, from 1."""
    result: str
    restored_hash: bytes | None = None
    """The SHA-256 of a delivered frame that had an extension, without it."""


@dataclass
class Held:
    item: Message | Detached
    frames: list[int]
    arrival: int
    lacks: str = ""


class Verifier:
    """Takes frames in the order of their arrival, and gives each message's frames a verdict."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self.keys = {key.id: key for key in keys}
        self.verdicts: list[Verdict] = []
        self.now = 0
        self.runs: dict[tuple[bytes, bytes], dict[bytes, Run]] = defaultdict(dict)
        self.held: dict[bytes, deque[Held]] = defaultdict(deque)
        self.packets: dict[bytes, routed.Reassembly] = {}
        self.joiner = Joiner()
        # These two only choose the reason for a refusal.
        self.recent: dict[bytes, deque[tuple[bytes, int]]] = {}
        self.last_failed: dict[bytes, tuple[bytes, str]] = {}

    def judge(self, frames: Iterable[tuple[int, bytes]]) -> list[Verdict]:
        """Judges frames, each with its time in microseconds."""
        for number, (time, frame) in enumerate(frames, 1):
            self.advance(time)
            self.frame(number, frame)
        self.advance(END_OF_TIME)
        return sorted(self.verdicts, key=lambda verdict: verdict.frame)

    def advance(self, time: int) -> None:
        self.now = time
        for stream, queue in list(self.held.items()):
            while queue and (self.now - queue[0].arrival > MAX_DELAY or len(queue) > MOST_HELD):
                self.conclude(queue[0].frames, queue.popleft().lacks)
            if not queue:
                del self.held[stream]
        while self.packets:
            name, oldest = next(iter(self.packets.items()))
            if self.now - oldest.since <= MAX_DELAY:
                break
            self.conclude(self.packets.pop(name).frames, "incomplete")

    def conclude(self, frames: list[int], result: str, restored: bytes | None = None) -> None:
        restored_hash = sha256(restored) if restored else None
        self.verdicts += [Verdict(frame, result, restored_hash) for frame in frames]

    def frame(self, number: int, frame: bytes) -> None:
        headers, frames = ethernet.read_headers(frame), [number]
        payload = frame[headers.payload :]
        try:
            if headers.ether_type in ethernet.KINDS:
                self.offer(Held(ethernet.read_message(frame, headers), frames, self.now))
            elif headers.ether_type == RECORD_ETHER_TYPE and payload.startswith(b"LoMo"):
                self.record(payload)
            elif packet := routed.read_packet(frame, headers):
                self.packet(packet, frames)
        except RefusedError as refusal:
            self.conclude(frames, refusal.reason)

    def packet(self, packet: routed.Packet, frames: list[int]) -> None:
        """Judges an IP packet. `frames` grows to all the frames that share its fate."""
        if packet.is_fragment:
            name = packet.source + packet.destination + packet.identification
            pieces = self.packets.setdefault(name, routed.Reassembly(self.now))
            known = [(part.offset, part.payload) for part in pieces.parts]
            require((packet.offset, packet.payload) not in known, "incomplete")
            pieces.parts.append(packet)
            pieces.frames += frames
            try:
                require(len(pieces.parts) <= MOST_FRAGMENTS, "incomplete")
                joined = pieces.joined()
            except RefusedError:
                frames[:] = self.packets.pop(name).frames
                raise
            if joined:
                frames[:] = self.packets.pop(name).frames
                if inner := routed.skip_extensions(joined):
                    require(not inner.is_fragment)
                    self.packet(inner, frames)
        elif packet.payload[8:12] == b"LoMo" and number_at(packet.payload, 2) == RECORD_PORT:
            self.record(packet.payload[8:])
        elif message := routed.read_message(packet, PROTECTED_PORTS):
            self.offer(Held(message, frames, self.now))

    def record(self, payload: bytes) -> None:
        """A whole record that is no good is discarded without a verdict."""
        reader = Reader(payload[4:])
        data = reader.take(reader.number(2))
        with suppress(RefusedError):
            record = self.joiner.read(data)
            if isinstance(record, Setup):
                self.setup(record)
            elif isinstance(record, Detached) and self.offer(Held(record, [], self.now)):
                self.retry(record.stream)

    def setup(self, setup: Setup) -> None:
        require(setup.key_id in self.keys, "untrusted-key")
        run = self.runs.get((setup.stream, setup.key_id), {}).get(setup.run, Run())
        if setup.number in run.setups or run.is_superseded(setup.number):
            return
        setup.check(self.keys[setup.key_id])
        run.add(setup)
        runs = self.runs[setup.stream, setup.key_id]
        if setup.run not in runs and len(runs) == MOST_RUNS:
            del runs[min(runs, key=lambda name: runs[name].last_delivery)]
        runs[setup.run] = run
        self.retry(setup.stream)

    def retry(self, stream: bytes) -> None:
        """Judges what is held again. A frame may be waiting for a proof that is held behind it."""
        stored = True
        while stored:
            stored = False
            for held in self.held.pop(stream, ()):
                stored |= self.offer(held)

    def offer(self, held: Held) -> bool:
        """Judges a message or detached proof, or holds it. Returns whether a proof was stored."""
        item = held.item
        try:
            if isinstance(item, Detached):
                run, verified = self.check(item.stream, item.proof, item.frame_hash)
                run.store(item.frame_hash, verified)
                return True
            if item.extension is None:
                run, verified = self.find_stored(item)
            else:
                run, verified = self.check(item.stream, read_extension(item.extension), item)
            run.deliver(verified, self.now)
            recent = self.recent.setdefault(item.stream, deque(maxlen=MOST_RECENT))
            recent.appendleft((item.covered, self.now))
            self.conclude(held.frames, DELIVERED, item.restored)
        except RefusedError as refusal:
            self.refuse_or_hold(held, refusal.reason)
        return False

    def refuse_or_hold(self, held: Held, reason: str) -> None:
        item, may_come = held.item, reason == "no-setup"
        if isinstance(item, Detached):
            self.last_failed[item.stream] = item.frame_hash, reason
        else:
            may_come |= item.extension is None
            failed_hash, failure = self.last_failed.get(item.stream, (b"", ""))
            recent = self.recent.get(item.stream, ())
            delivered = next((time for covered, time in recent if covered == item.covered), None)
            if reason in ("replayed", "unsigned") and delivered is not None:
                is_twin = item.redundant and self.now - delivered <= TWIN_WINDOW
                reason = "duplicate" if is_twin else "replayed"
            elif reason == "unsigned" and failed_hash[:8] == sha256(item.covered)[:8]:
                reason = failure
        if may_come:
            held.lacks = held.lacks or reason
            self.held[item.stream].append(held)
        else:
            self.conclude(held.frames, reason)

    def check(self, stream: bytes, proof: Proof, subject: Message | bytes) -> tuple[Run, Verified]:
        require(proof.key_id in self.keys, "untrusted-key")
        run = self.runs.get((stream, proof.key_id), {}).get(proof.run, Run())
        verified = verify(run.setup(proof.number), proof, subject)
        run.admit(verified, self.now)
        return run, verified

    def find_stored(self, message: Message) -> tuple[Run, Verified]:
        wanted, refusal = sha256(message.covered), RefusedError("unsigned")
        for key_id in self.keys:
            for run in self.runs.get((message.stream, key_id), {}).values():
                for _, (frame_hash, verified) in sorted(run.stored.items()):
                    if frame_hash == wanted:
                        try:
                            run.admit(verified, self.now)
                            return run, verified
                        except RefusedError as error:
                            refusal = error
        raise refusal
