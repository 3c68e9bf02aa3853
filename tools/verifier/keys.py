"""Section 3: public keys, their ids and their signatures."""

import codecs
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, utils

from wire import require, sha256


class Key:
    """A public key, read from a PEM file."""

    def __init__(self, path: Path) -> None:
        pem = path.read_bytes()
        try:
            if pem.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                pem = pem.decode("utf-16").encode()
            key = serialization.load_pem_public_key(b"\n".join(map(bytes.strip, pem.splitlines())))
        except (ValueError, UnsupportedAlgorithm) as error:
            raise ValueError(f"{str(path)!r} is not a public key in PEM") from error
        if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
            self.algorithm, self.signature_length = 1, 64
        elif isinstance(key, ed25519.Ed25519PublicKey):
            self.algorithm, self.signature_length = 2, 64
        elif isinstance(key, mldsa.MLDSA65PublicKey):
            self.algorithm, self.signature_length = 3, 3309
        else:
            raise ValueError(f"{str(path)!r} is not a P-256, Ed25519 or ML-DSA-65 key")
        self.key = key
        spki = serialization.PublicFormat.SubjectPublicKeyInfo
        self.id = sha256(key.public_bytes(serialization.Encoding.DER, spki))[:8]

    def check(self, signed: bytes, signature: bytes) -> None:
        require(len(signature) == self.signature_length, "bad-signature")
        try:
            if isinstance(self.key, ec.EllipticCurvePublicKey):
                r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
                self.key.verify(utils.encode_dss_signature(r, s), signed, ec.ECDSA(hashes.SHA256()))
            else:
                self.key.verify(signature, signed)
        except InvalidSignature:
            require(False, "bad-signature")
