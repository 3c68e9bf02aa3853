"""A second verifier for LoMoS formats 1 and 2, which shares no code with the Rust one."""

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path

from capture import read_capture
from keys import Key
from vectors import run_all
from verifier import DELIVERED, Verifier

VERIFY_EXAMPLE = "example: python3 tools/verifier verify signed.pcap --trust relay.pub"
VECTORS_EXAMPLE = "example: python3 tools/verifier vectors vectors"


def verify(capture: Path, trust: list[Path], as_json: bool) -> bool:
    verdicts = Verifier(map(Key, trust)).judge(read_capture(capture))
    refused = Counter(verdict.result for verdict in verdicts)
    delivered = refused.pop(DELIVERED, 0)
    if as_json:
        frames = [
            {"frame": verdict.frame, "result": verdict.result}
            | ({"restored_sha256": verdict.restored_hash.hex()} if verdict.restored_hash else {})
            for verdict in verdicts
        ]
        print(json.dumps({"delivered": delivered, "refused": refused, "frames": frames}))
    else:
        for verdict in verdicts:
            if verdict.result != DELIVERED:
                print(f"frame {verdict.frame}: {verdict.result}")
        print(f"{delivered} delivered, {refused.total()} refused")
    return not refused


def vectors(folder: Path, as_json: bool) -> bool:
    results = list(run_all(folder))
    failed = [
        {"name": name, "expected": expected, "found": found}
        for name, expected, found in results
        if found != expected
    ]
    if as_json:
        print(json.dumps({"passed": len(results) - len(failed), "failed": failed}))
    else:
        for failure in failed:
            print("{name!r}: expected {expected!r}, found {found!r}".format_map(failure))
        print(f"{len(results) - len(failed)} passed, {len(failed)} failed")
    return not failed


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("verifier", description=__doc__, epilog=VERIFY_EXAMPLE)
    commands = parser.add_subparsers(dest="command", required=True)
    one = commands.add_parser("verify", help="verify a signed capture", epilog=VERIFY_EXAMPLE)
    one.add_argument("capture", type=Path, help="a pcap or pcapng file")
    one.add_argument(
        "--trust", type=Path, nargs="+", action="extend", required=True, help="public keys in PEM"
    )
    two = commands.add_parser("vectors", help="run the test vectors", epilog=VECTORS_EXAMPLE)
    two.add_argument("folder", type=Path, help="the folder that holds them")
    for command in one, two:
        command.add_argument("--json", action="store_true", help="report as JSON")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    try:
        if args.command == "verify":
            good = verify(args.capture, args.trust, args.json)
        else:
            good = vectors(args.folder, args.json)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
