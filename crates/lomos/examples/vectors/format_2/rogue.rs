//! Compact proofs that a forger or a dishonest signer might make.
//!
//! Their secret scalars are 0 or 1, so every point is a constant and they need no curve arithmetic.
//! Each satisfies the signature's equation in some lax verifier, so only the rule under test stops it.

use sha2::{Digest, Sha512};

/// A number below 2^256, as its high and low halves.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Number(u128, u128);

const ZERO: Number = Number(0, 0);
const ONE: Number = Number(0, 1);
const TOP_BIT: Number = Number(1 << 127, 0);
/// The field's prime and the order of the base point, from RFC 8032.
const P: Number = Number(u128::MAX >> 1, u128::MAX - 18);
const L: Number = Number(1 << 124, 0x14def9dea2f79cd65812631a5cf5d3ed);

impl Number {
    fn read(bytes: &[u8]) -> Self {
        let halves = bytes.as_chunks().0;
        Self(u128::from_le_bytes(halves[1]), u128::from_le_bytes(halves[0]))
    }

    fn bytes(self) -> Vec<u8> {
        [self.1.to_le_bytes(), self.0.to_le_bytes()].concat()
    }

    const fn plus(self, other: Self) -> Self {
        let (low, carry) = self.1.overflowing_add(other.1);
        Self(self.0 + other.0 + carry as u128, low)
    }

    const fn minus(self, other: Self) -> Self {
        let (low, borrow) = self.1.overflowing_sub(other.1);
        Self(self.0 - other.0 - borrow as u128, low)
    }

    /// Modulo L, for a number below 2L.
    fn reduced(self) -> Self {
        if self < L { self } else { self.minus(L) }
    }
}

/// A point, which is `scalar` times the base point but for any part of small order.
#[derive(Clone, Copy)]
pub struct Point {
    scalar: Number,
    x: Number,
    y: Number,
}

pub const BASE: Point = Point {
    scalar: ONE,
    x: Number(0x216936d3cd6e53fec0a4e231fdd6dc5c, 0x692cc7609525a7b2c9562d608f25d51a),
    y: Number(0x66666666666666666666666666666666, 0x66666666666666666666666666666658),
};
pub const NEUTRAL: Point = Point { scalar: ZERO, x: ZERO, y: ONE };
/// The same with p added to its y.
pub const LONG_NEUTRAL: Point = Point { y: P.plus(ONE), ..NEUTRAL };
/// The same with a sign on its x of zero.
pub const SIGNED_NEUTRAL: Point = Point { y: TOP_BIT.plus(ONE), ..NEUTRAL };
pub const ORDER_2: Point = Point { y: P.minus(ONE), ..NEUTRAL };
/// The base point plus the point of order 2.
pub const MIXED: Point = Point { scalar: ONE, x: P.minus(BASE.x), y: P.minus(BASE.y) };

/// Keys that are not sound, and under which nobody need know a proof.
pub fn other_bad_keys() -> [(&'static str, Vec<u8>); 4] {
    let order_8 = Number(0x05fc536d880238b13933c6d305acdfd5, 0xf098eff289f4c345b027b2c28f95e826);
    [
        ("a key of order 4", ZERO.bytes()),
        ("a key of order 8", order_8.bytes()),
        ("a key off the curve", Number(0, 2).bytes()),
        ("a key of large order with p added to its y", P.plus(Number(0, 3)).bytes()),
    ]
}

impl Point {
    pub fn encoded(self) -> Vec<u8> {
        let is_odd = self.x.1 & 1 == 1;
        self.y.plus(if is_odd { TOP_BIT } else { ZERO }).bytes()
    }
}

/// The specification's k.
fn challenge(key: Point, r: Point, slot: u32, message: &[u8]) -> Number {
    let parts = [&r.encoded()[..], &key.encoded(), b"LoMoS\x02", &slot.to_be_bytes(), message];
    let digest = Sha512::digest(parts.concat());
    let bits = (0..512).rev().map(|bit| Number(0, (digest[bit / 8] >> (bit % 8) & 1).into()));
    bits.fold(ZERO, |sum, bit| sum.plus(sum).plus(bit).reduced())
}

/// A proof whose equation holds but for any parts of small order.
pub fn prove(key: Point, r: Point, slot: u32, message: &[u8]) -> Vec<u8> {
    let product = if key.scalar == ZERO { ZERO } else { challenge(key, r, slot, message) };
    let s = r.scalar.plus(product).reduced();
    [&slot.to_be_bytes()[..], &r.encoded(), &s.bytes(), &r.x.bytes()].concat()
}

/// Whether k is even, and so takes a part of order 2 out of the key.
pub fn has_even_challenge(key: Point, r: Point, slot: u32, message: &[u8]) -> bool {
    challenge(key, r, slot, message).1 & 1 == 0
}

/// Other spellings of a genuine proof, which anyone can make.
pub fn respelled(proof: &[u8]) -> [(&'static str, Vec<u8>); 5] {
    let s = Number::read(&proof[36..68]);
    let x = Number::read(&proof[68..]);
    let spell = |s: Number, x: Number| [&proof[..36], &s.bytes(), &x.bytes()].concat();
    [
        ("L added to S", spell(s.plus(L), x)),
        ("the other x for R's y", spell(s, P.minus(x))),
        ("an x of the right sign off the curve", spell(s, x.plus(Number(0, 2)))),
        ("p added to x", spell(s, x.plus(P))),
        ("the top bit of x set", spell(s, x.plus(TOP_BIT))),
    ]
}
