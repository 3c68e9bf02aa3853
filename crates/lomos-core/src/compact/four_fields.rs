//! Arithmetic on four numbers at once, in the registers of AVX2. Only public numbers come here.
//!
//! It is `fiat-crypto`'s code for 32-bit processors, with a register in place of each word: ten limbs
//! of 26 and 25 bits in turn, and the same steps. So the bounds that are proved there hold here, and
//! the two types keep to them as those of [`super::field`] do. Tests compare the two limb by limb.

use lomos_hash::{Avx2, Wide};

use super::field::{Element, Loose};

const LIMBS: usize = 10;
const LOW_26: u64 = (1 << 26) - 1;
const LOW_25: u64 = (1 << 25) - 1;

/// Four of [`Element`].
#[derive(Clone, Copy)]
pub(super) struct Elements([Wide; LIMBS]);

/// Four of [`Loose`].
#[derive(Clone, Copy)]
pub(super) struct Looses([Wide; LIMBS]);

/// Makes an array of limbs. The compiler does not always unroll a loop, nor inline a closure.
macro_rules! limbs {
    (|$index:ident| $limb:expr) => {
        limbs!($index, $limb, 0 1 2 3 4 5 6 7 8 9)
    };
    ($index:ident, $limb:expr, $($each:literal)*) => {
        [$({
            let $index: usize = $each;
            $limb
        }),*]
    };
}

impl Elements {
    /// Splitting a limb keeps it within the tighter bounds, as it does within the loose ones.
    #[inline(always)]
    pub(super) fn of(cpu: Avx2, [a, b, c, d]: [Element; 4]) -> Self {
        Self(Looses::of(cpu, [&a.loose(), &b.loose(), &c.loose(), &d.loose()]).0)
    }

    /// One of the four.
    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> Element {
        let limb = |index: usize| self.0[index].numbers()[lane];
        // Two full limbs together can be just past the bound of an `Element`.
        Loose::of_limbs([0, 2, 4, 6, 8].map(|low| limb(low) + (limb(low + 1) << 26))).carry()
    }

    #[inline(always)]
    pub(super) fn loose(&self) -> Looses {
        Looses(self.0)
    }

    #[inline(always)]
    pub(super) fn plus(&self, other: &Self) -> Looses {
        Looses(limbs!(|i| self.0[i] + other.0[i]))
    }

    /// Adds 2p, so that no limb falls below zero.
    #[inline(always)]
    pub(super) fn minus(&self, cpu: Avx2, other: &Self) -> Looses {
        let p = limbs!(|i| if i == 0 { LOW_26 - 18 } else { [LOW_26, LOW_25][i % 2] });
        Looses(limbs!(|i| cpu.wide([2 * p[i]; 4]) + self.0[i] - other.0[i]))
    }
}

impl Looses {
    /// Splits each limb of 51 bits into two.
    #[inline(always)]
    pub(super) fn of(cpu: Avx2, [a, b, c, d]: [&Loose; 4]) -> Self {
        Self(limbs!(|i| {
            let whole = cpu.wide([a.limb(i / 2), b.limb(i / 2), c.limb(i / 2), d.limb(i / 2)]);
            if i.is_multiple_of(2) { whole & cpu.wide([LOW_26; 4]) } else { whole.right::<26>() }
        }))
    }

    /// Takes `other` in the lanes where `mask` has its bits set.
    #[inline(always)]
    pub(super) fn or_where(&self, mask: Wide, other: &Self) -> Self {
        Self(limbs!(|i| self.0[i].or_where(mask, other.0[i])))
    }

    #[inline(always)]
    pub(super) fn times(&self, cpu: Avx2, other: &Self) -> Elements {
        cpu.run(
            #[inline(always)]
            || carry(cpu, columns(cpu, &self.0, &other.0)),
        )
    }
}

/// The sums of the products of limbs, by their place.
#[inline(always)]
fn columns(cpu: Avx2, a: &[Wide; LIMBS], b: &[Wide; LIMBS]) -> [Wide; LIMBS] {
    // A product past the last place wraps around, since 2^255 is 19 modulo p.
    let wrapped = limbs!(|j| b[j].times(cpu.wide([19; 4])));
    let mut sums = [cpu.wide([0; 4]); LIMBS];
    let _ = limbs!(|i| {
        sums = limbs!(|place| {
            let j = (place + LIMBS - i) % LIMBS;
            // Two odd limbs each start half a bit late, so their product counts twice.
            let first = if i % 2 == 1 && j % 2 == 1 { a[i] + a[i] } else { a[i] };
            sums[place] + first.times(if i > place { wrapped[j] } else { b[j] })
        });
    });
    sums
}

#[inline(always)]
fn carry(cpu: Avx2, mut sums: [Wide; LIMBS]) -> Elements {
    let _ = limbs!(|place| carry_from(cpu, &mut sums, place));
    carry_from(cpu, &mut sums, 0);
    carry_from(cpu, &mut sums, 1);
    Elements(sums)
}

/// Moves what does not fit one place to the next.
#[inline(always)]
fn carry_from(cpu: Avx2, sums: &mut [Wide; LIMBS], place: usize) {
    let sum = sums[place];
    let excess = if place.is_multiple_of(2) { sum.right::<26>() } else { sum.right::<25>() };
    sums[place] = sum & cpu.wide([[LOW_26, LOW_25][place % 2]; 4]);
    if place + 1 < LIMBS {
        sums[place + 1] = sums[place + 1] + excess;
    } else {
        // This is 19 times the excess, which has too many bits for `times`.
        sums[0] = sums[0] + excess + excess.left::<1>() + excess.left::<4>();
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use fiat_crypto::curve25519_32 as fiat;
    use lomos_hash::Kernel;
    use rand_chacha::ChaCha8Rng;
    use rand_core::{Rng, SeedableRng};

    use super::*;

    type Lanes = [[u32; LIMBS]; 4];

    /// Gives `check` pairs of numbers with limbs up to `bound` times their usual range, and often at
    /// either end of that. The first has every limb at its greatest, where any overflow must show.
    fn for_many(bound: u32, check: impl Fn(Avx2, Lanes, Lanes)) {
        let Some(cpu) = Kernel::available().find_map(Kernel::avx2) else {
            return std::println!("skipped: this CPU has no AVX2");
        };
        let greatest = limbs!(|i| bound << (26 - i % 2));
        check(cpu, [greatest; 4], [greatest; 4]);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut limb = |most| [0, most, rng.next_u32() % most][rng.next_u32() as usize % 3];
        let mut lanes = || [(); 4].map(|()| greatest.map(&mut limb));
        (0..2000).for_each(|_| check(cpu, lanes(), lanes()));
    }

    fn registers(cpu: Avx2, lanes: Lanes) -> [Wide; LIMBS] {
        limbs!(|i| cpu.wide(lanes.map(|limbs| limbs[i].into())))
    }

    fn lane(registers: [Wide; LIMBS], lane: usize) -> [u32; LIMBS] {
        registers.map(|register| register.numbers()[lane].try_into().unwrap())
    }

    #[test]
    fn a_product_has_the_limbs_of_the_verified_code() {
        for_many(3, |cpu, a, b| {
            let product = Looses(registers(cpu, a)).times(cpu, &Looses(registers(cpu, b)));
            for i in 0..4 {
                let [a, b] = [a[i], b[i]].map(fiat::fiat_25519_loose_field_element);
                let mut expected = fiat::fiat_25519_tight_field_element([0; LIMBS]);
                fiat::fiat_25519_carry_mul(&mut expected, &a, &b);
                assert_eq!(lane(product.0, i), expected.0);
            }
        });
    }

    #[test]
    fn a_sum_and_a_difference_have_the_limbs_of_the_verified_code() {
        for_many(1, |cpu, a, b| {
            let [first, second] = [a, b].map(|lanes| Elements(registers(cpu, lanes)));
            for i in 0..4 {
                let [a, b] = [a[i], b[i]].map(fiat::fiat_25519_tight_field_element);
                let mut expected = fiat::fiat_25519_loose_field_element([0; LIMBS]);
                fiat::fiat_25519_add(&mut expected, &a, &b);
                assert_eq!(lane(first.plus(&second).0, i), expected.0);
                fiat::fiat_25519_sub(&mut expected, &a, &b);
                assert_eq!(lane(first.minus(cpu, &second).0, i), expected.0);
            }
        });
    }

    #[test]
    fn a_number_keeps_its_value_between_the_two_sizes_of_limb() {
        for_many(1, |cpu, a, _| {
            let elements = Elements(registers(cpu, a));
            let again = Elements::of(cpu, [0, 1, 2, 3].map(|i| elements.get(i)));
            for (i, limbs) in a.into_iter().enumerate() {
                let mut bytes = [0; 32];
                fiat::fiat_25519_to_bytes(&mut bytes, &fiat::fiat_25519_tight_field_element(limbs));
                assert_eq!([elements, again].map(|it| it.get(i).to_bytes()), [bytes; 2]);
            }
        });
    }
}
