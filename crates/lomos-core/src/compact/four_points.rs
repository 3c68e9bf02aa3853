//! Four sums of points side by side, in the registers of AVX2.

use lomos_hash::Avx2;

use super::curve::{Addend, Point, Term};
use super::field::{Element, Loose, number};
use super::four_fields::{Elements, Looses};

/// Four of [`Point`].
struct Points {
    x: Elements,
    y: Elements,
    z: Elements,
    t: Elements,
}

/// The neutral element with the factor 1/2. It fills the lanes that the last terms leave empty.
static NOTHING: Addend = [HALF.loose(), HALF.loose(), Loose::ZERO];
/// (p + 1) / 2.
const HALF: Element = Element::from_bytes(number(u128::MAX >> 2, u128::MAX - 8));

/// The sum of the terms. They are dealt out to the lanes in turn.
pub(super) fn sum<'a>(cpu: Avx2, mut terms: impl Iterator<Item = Term<'a>>) -> Point {
    let mut next_four = || {
        let first = terms.next()?;
        let mut next = || terms.next().unwrap_or((&NOTHING, false));
        Some([first, next(), next(), next()])
    };
    let Some(first) = next_four() else { return Point::IDENTITY };
    let first = first.map(|(addend, negate)| Point::from_halved(addend, negate));
    let sums = cpu.run(
        #[inline(always)]
        || {
            let mut sums = Points::of(cpu, first);
            while let Some(terms) = next_four() {
                sums.add_halved(cpu, &terms);
            }
            sums
        },
    );
    let mut sum = sums.get(0);
    (1..4).for_each(|lane| sum.add(&sums.get(lane).addend()));
    sum
}

impl Points {
    #[inline(always)]
    fn of(cpu: Avx2, points: [Point; 4]) -> Self {
        Self {
            x: Elements::of(cpu, points.map(|point| point.x)),
            y: Elements::of(cpu, points.map(|point| point.y)),
            z: Elements::of(cpu, points.map(|point| point.z)),
            t: Elements::of(cpu, points.map(|point| point.t)),
        }
    }

    fn get(&self, lane: usize) -> Point {
        Point { x: self.x.get(lane), y: self.y.get(lane), z: self.z.get(lane), t: self.t.get(lane) }
    }

    /// [`Point::add_halved`] in each lane.
    #[inline(always)]
    fn add_halved(&mut self, cpu: Avx2, terms: &[Term<'_>; 4]) {
        let differences = terms.map(|(addend, subtract)| &addend[1 - usize::from(subtract)]);
        let sums = terms.map(|(addend, subtract)| &addend[usize::from(subtract)]);
        let products = terms.map(|(addend, _)| &addend[2]);
        let subtracts = cpu.wide(terms.map(|(_, subtract)| u64::from(subtract).wrapping_neg()));

        let a = self.y.minus(cpu, &self.x).times(cpu, &Looses::of(cpu, differences));
        let b = self.y.plus(&self.x).times(cpu, &Looses::of(cpu, sums));
        let c = self.t.loose().times(cpu, &Looses::of(cpu, products));
        let e = b.minus(cpu, &a);
        let h = b.plus(&a);
        let less = self.z.minus(cpu, &c);
        let more = self.z.plus(&c);
        let f = less.or_where(subtracts, &more);
        let g = more.or_where(subtracts, &less);
        self.t = e.times(cpu, &h);
        self.x = e.times(cpu, &f);
        self.y = g.times(cpu, &h);
        self.z = g.times(cpu, &f);
    }
}
