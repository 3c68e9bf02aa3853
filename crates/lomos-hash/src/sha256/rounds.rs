//! The SHA-256 compression function (FIPS 180-4), over one word or a vector of words.

use crate::lanes::Word;

pub(crate) const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

pub(crate) const K: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// The functions with which SHA-256 mixes words.
pub(crate) trait Mix: Word {
    /// The three rotations to the right, XORed.
    fn big_sigma<const A: i32, const B: i32, const C: i32>(self) -> Self;
    /// Two rotations and a shift to the right, XORed.
    fn small_sigma<const A: i32, const B: i32, const C: i32>(self) -> Self;
    fn choose(self, if_set: Self, if_clear: Self) -> Self;
    fn majority(self, b: Self, c: Self) -> Self;
}

/// Straight-line code, so that constant words fold and a loop around it can be vectorised.
#[inline(always)]
pub(crate) fn compress<W: Mix>(state: [W; 8], mut w: [W; 16]) -> [W; 8] {
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = state;
    macro_rules! round {
        ($t:expr, $a:ident $b:ident $c:ident $d:ident $e:ident $f:ident $g:ident $h:ident) => {
            if $t >= 16 {
                w[$t % 16] = w[$t % 16]
                    .add(w[($t + 1) % 16].small_sigma::<7, 18, 3>())
                    .add(w[($t + 9) % 16])
                    .add(w[($t + 14) % 16].small_sigma::<17, 19, 10>());
            }
            $h = $h
                .add(w[$t % 16].add($h.constant(K[$t])))
                .add($e.choose($f, $g))
                .add($e.big_sigma::<6, 11, 25>());
            $d = $d.add($h);
            $h = $h.add($a.majority($b, $c)).add($a.big_sigma::<2, 13, 22>());
        };
    }
    macro_rules! eight_rounds {
        ($($t:literal)*) => {$(
            round!($t, a b c d e f g h);
            round!($t + 1, h a b c d e f g);
            round!($t + 2, g h a b c d e f);
            round!($t + 3, f g h a b c d e);
            round!($t + 4, e f g h a b c d);
            round!($t + 5, d e f g h a b c);
            round!($t + 6, c d e f g h a b);
            round!($t + 7, b c d e f g h a);
        )*};
    }
    eight_rounds!(0 8 16 24 32 40 48 56);
    let s = state;
    [
        a.add(s[0]),
        b.add(s[1]),
        c.add(s[2]),
        d.add(s[3]),
        e.add(s[4]),
        f.add(s[5]),
        g.add(s[6]),
        h.add(s[7]),
    ]
}
