//! Public points of the curve -x² + y² = 1 + d·x²·y².
//!
//! The addition is that of RFC 8032, section 5.1.4, with its letters. It is complete: it holds for
//! any two points, equal or of small order too.

use curve25519_dalek::EdwardsPoint;
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;

use super::field::{Element, Loose, number};

/// -121665/121666.
pub(super) const D: Element = Element::from_bytes(number(
    0x52036cee2b6ffe738cc740797779e898,
    0x00700a4d4141d8ab75eb4dca135978a3,
));
/// A square root of -1: the inverse of the x of the point that [`quarter_turn`] adds.
const ROOT_OF_MINUS_ONE: Element = Element::from_bytes(number(
    0x2b8324804fc1df0b2b4d00993dfbd7a7,
    0x2f431806ad2fe478c4ee1b274a0ea0b0,
));

/// Adds a point of order 4, which makes y a fixed multiple of the former x.
///
/// `curve25519-dalek` gives out only a point's y. This is the way to its x with no square root.
pub(super) fn quarter_turn(point: &EdwardsPoint) -> EdwardsPoint {
    point + EIGHT_TORSION[2]
}

/// The x of a point, from the encoding of its [`quarter_turn`].
pub(super) fn x_from_turned(turned: &CompressedEdwardsY) -> Element {
    Element::from_bytes(turned.0) * ROOT_OF_MINUS_ONE
}

/// A pair of coordinates, which need not lie on the curve.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    pub(super) x: Element,
    pub(super) y: Element,
}

impl Affine {
    pub(super) fn of(point: &EdwardsPoint) -> Self {
        let [plain, turned] = EdwardsPoint::compress_batch(&[*point, quarter_turn(point)]);
        Self { x: x_from_turned(&turned), y: Element::from_bytes(plain.0) }
    }

    pub(super) fn is_on_curve(&self) -> bool {
        let xx = self.x * self.x;
        let yy = self.y * self.y;
        (yy - xx).carry() == (Element::ONE + D * xx * yy).carry()
    }
}

/// A point made ready to be added: y + x, y - x and 2d·x·y, all times one factor.
pub(super) type Addend = [Loose; 3];

/// An addend with the factor 1/2, and whether it is to be subtracted.
pub(super) type Term<'a> = (&'a Addend, bool);

/// A point in extended coordinates: x = X/Z, y = Y/Z and x·y = T/Z.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) x: Element,
    pub(super) y: Element,
    pub(super) z: Element,
    pub(super) t: Element,
}

impl Point {
    pub(super) const IDENTITY: Self =
        Self { x: Element::ZERO, y: Element::ONE, z: Element::ONE, t: Element::ZERO };

    pub(super) fn new(Affine { x, y }: Affine) -> Self {
        Self { x, y, z: Element::ONE, t: x * y }
    }

    /// The point whose addend has the factor 1/2, or its negative.
    pub(super) fn from_halved(addend: &Addend, negate: bool) -> Self {
        let sign = usize::from(negate);
        let sum = addend[sign].carry();
        let difference = addend[1 - sign].carry();
        Self::new(Affine { x: (sum - difference).carry(), y: (sum + difference).carry() })
    }

    /// Whether these are its coordinates. Z is never zero, so they then lie on the curve.
    pub(super) fn is(&self, affine: &Affine) -> bool {
        self.x == affine.x * self.z && self.y == affine.y * self.z
    }

    /// This point with the factor Z, and twice that factor.
    pub(super) fn addend(&self) -> (Addend, Loose) {
        let product = (self.t + self.t).times(&D.loose());
        ([self.y + self.x, self.y - self.x, product.loose()], self.z + self.z)
    }

    /// Adds what [`addend`](Self::addend) returns, in eight multiplications.
    pub(super) fn add(&mut self, (addend, twice_factor): &(Addend, Loose)) {
        self.z = self.z.loose().times(twice_factor);
        self.add_halved(addend, false);
    }

    /// Adds or subtracts a point whose factor is 1/2, in seven multiplications.
    #[inline]
    pub(super) fn add_halved(&mut self, addend: &Addend, subtract: bool) {
        // With that factor, the formula's D is Z itself. To negate a point is to exchange y + x with
        // y - x, and f with g. The sign is random, so it serves as an index and not in a branch.
        let sign = usize::from(subtract);
        let a = (self.y - self.x).times(&addend[1 - sign]);
        let b = (self.y + self.x).times(&addend[sign]);
        let c = self.t.loose().times(&addend[2]);
        let e = b - a;
        let h = b + a;
        let f_and_g = [self.z - c, self.z + c];
        let f = &f_and_g[sign];
        let g = &f_and_g[1 - sign];
        // T comes first because it need not wait for c.
        self.t = e.times(&h);
        self.x = e.times(f);
        self.y = g.times(&h);
        self.z = g.times(f);
    }
}
