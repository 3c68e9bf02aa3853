"""Running the test vectors, whose format vectors/README.md describes."""

from collections.abc import Callable, Iterator
from pathlib import Path

from capture import read_capture
from compact import CompactKey
from fast import FastTree
from keys import Key
from records import Answer, Challenge, Joiner, Signed, read_record
from trees import Tree, bits_of, verify_tri_leaf, verify_winternitz
from verifier import Verifier
from wire import RefusedError, require

Vector = dict[str, str]


def read_vectors(path: Path) -> list[Vector]:
    vectors: list[Vector] = []
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        name, _, value = (part.strip() for part in line.partition("="))
        if name == "name":
            vectors.append(dict(vectors[-1]) if vectors else {})
        if vectors and name and not name.startswith("#"):
            vectors[-1][name] = value
    if not vectors:
        raise ValueError(f"{str(path)!r} has no vectors")
    return vectors


def run_tree(_folder: Path, vector: Vector) -> str:
    seed, root, message, proof = (
        bytes.fromhex(vector[name]) for name in ("seed", "root", "message", "proof")
    )
    height = int(vector["height"])
    if vector["tree"] == "fast":
        following = FastTree(height, seed, root).verify(message, proof)
    elif vector["tree"] == "compact":
        following = CompactKey(height, root).verify(message, proof)
    else:
        verify = {"tri-leaf": verify_tri_leaf, "winternitz": verify_winternitz}[vector["tree"]]
        bits = bits_of(message)[: int(vector["bits"])]
        following = verify(Tree(height, seed, root), bits, proof)
    require(following == int(vector["next"]), "another next position")
    return "ok"


def run_record(folder: Path, vector: Vector) -> str:
    joiner = Joiner()
    record = [joiner.read(bytes.fromhex(part)) for part in vector["record"].split()][-1]
    require(record, "incomplete")
    require(type(record).__name__.lower() == vector["type"], "another type")
    if isinstance(record, Signed):
        record.check(Key(folder / vector["key"]))
    if isinstance(record, Answer):
        challenge = read_record(bytes.fromhex(vector["challenge"]))
        require(isinstance(challenge, Challenge) and challenge.echo() in record.echoes, "no-echo")
    return "ok"


def run_capture(folder: Path, vector: Vector) -> str:
    verifier = Verifier([Key(folder / vector["key"])])
    verdicts = verifier.judge(read_capture(folder / vector["capture"]))
    restored = [f"{v.frame}:{v.restored_hash[:8].hex()}" for v in verdicts if v.restored_hash]
    results = " ".join(f"{verdict.frame}:{verdict.result}" for verdict in verdicts)
    require(restored == vector["restored"].split(), f"{results}, with other restored frames")
    return results


FILES: dict[str, Callable[[Path, Vector], str]] = {
    "trees.txt": run_tree,
    "records.txt": run_record,
    "captures.txt": run_capture,
}
FORMAT_2 = "format-2"


def run_all(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Yields each vector's name, the result that it states, and the result found."""
    files = dict(FILES)
    if (folder / FORMAT_2).exists():
        files |= {f"{FORMAT_2}/{file}": run for file, run in FILES.items()}
    for file, run in files.items():
        for vector in read_vectors(folder / file):
            name = f"{file}: {vector['name']}"
            try:
                expected = vector["result"]
                found = run(folder, vector)
            except RefusedError as refusal:
                found = refusal.reason
            except KeyError as error:
                raise ValueError(f"{name!r}: {error} is missing or unknown") from error
            yield name, expected, found
