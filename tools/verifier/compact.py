"""protocol-trees.md, "Compact key": an Ed25519 signature, with one encoding only.

OpenSSL checks the signature's equation, with no cofactor. It takes points that are not sound, so
those checks are made here. All their inputs are public.
"""

from dataclasses import dataclass
from functools import cached_property

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from trees import read_slot
from wire import RefusedError, require

# RFC 8032, section 5.1.
P = 2**255 - 19
L = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
ROOT_OF_MINUS_ONE = pow(2, (P - 1) // 4, P)


def sound_x(point: bytes) -> int | None:
    """The x of an encoded point, if it decodes and does not have small order."""
    sign, y = divmod(int.from_bytes(point, "little"), 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * ROOT_OF_MINUS_ONE % P
    decodes = y < P and x * x % P == square
    # This takes in x = 0, whatever its sign.
    has_small_order = x * y * (x * x + y * y) % P == 0
    if not decodes or has_small_order:
        return None
    return x if x % 2 == sign else P - x


@dataclass(frozen=True)
class CompactKey:
    height: int
    point: bytes

    @cached_property
    def is_sound(self) -> bool:
        return sound_x(self.point) is not None

    def verify(self, message: bytes, proof: bytes) -> int:
        """Returns the slot that the next proof may use."""
        # Under a key of small order, anyone can sign.
        require(self.is_sound, "malformed")
        slot, reader = read_slot(proof, self.height, 100)
        r = reader.take(32)
        s = reader.take(32)
        x = reader.take(32)
        # Anyone could make a second proof by adding L to S, or by changing x, which is not signed.
        require(int.from_bytes(s, "little") < L, "bad-proof")
        require(int.from_bytes(x, "little") == sound_x(r), "bad-proof")
        signed = b"LoMoS\2" + slot.to_bytes(4) + message
        try:
            Ed25519PublicKey.from_public_bytes(self.point).verify(r + s, signed)
        except InvalidSignature as error:
            raise RefusedError("bad-proof") from error
        return slot + 1
