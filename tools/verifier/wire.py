"""Reading big-endian fields, and refusing what cannot be read."""

import hashlib


class RefusedError(Exception):
    """A message, record or proof is not accepted, for a reason that docs/protocol.md names."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def require(condition: object, reason: str = "malformed") -> None:
    if not condition:
        raise RefusedError(reason)


def sha256(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def number_at(data: bytes, at: int, size: int = 2) -> int:
    require(0 <= at <= len(data) - size)
    return int.from_bytes(data[at : at + size])


class Reader:
    """A cursor that refuses as `malformed` when the bytes run out."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, size: int) -> bytes:
        require(self.at + size <= len(self.data))
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.at)

    def end(self) -> None:
        require(self.at == len(self.data))
