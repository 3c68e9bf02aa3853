//! Arithmetic modulo p = 2^255 - 19, on the verified code of `fiat-crypto`.
//!
//! Its proofs hold only for limbs within bounds, and the two types here keep to them: only an
//! [`Element`] can be added to, and a [`Loose`] sum must next be multiplied or carried.
//! Neither a key's scalar nor a token's r comes here. A signer's unused R does, to a multiplication
//! and an encoding that take constant time.

use core::ops::{Add, Mul, Sub};

#[cfg(not(target_pointer_width = "64"))]
use fiat_crypto::curve25519_32 as fiat;
#[cfg(target_pointer_width = "64")]
use fiat_crypto::curve25519_64 as fiat;

const LIMBS: usize = if cfg!(target_pointer_width = "64") { 5 } else { 10 };

/// A number whose limbs have had their carries taken out.
#[derive(Clone, Copy)]
pub(super) struct Element(fiat::fiat_25519_tight_field_element);

/// A number whose limbs may be as large as those of a sum or difference of two [`Element`]s.
#[derive(Clone, Copy)]
pub(super) struct Loose(fiat::fiat_25519_loose_field_element);

/// The little-endian bytes of `high · 2^128 + low`.
pub(super) const fn number(high: u128, low: u128) -> [u8; 32] {
    let mut bytes = [0; 32];
    let (first, second) = bytes.split_at_mut(16);
    first.copy_from_slice(&low.to_le_bytes());
    second.copy_from_slice(&high.to_le_bytes());
    bytes
}

impl Element {
    pub(super) const ZERO: Self = Self(fiat::fiat_25519_tight_field_element([0; LIMBS]));
    pub(super) const ONE: Self = Self::from_bytes(number(0, 1));

    /// Reads the low 255 bits, which need not be below p.
    pub(super) const fn from_bytes(mut bytes: [u8; 32]) -> Self {
        bytes[31] &= 0x7F;
        let mut out = Self::ZERO;
        fiat::fiat_25519_from_bytes(&mut out.0, &bytes);
        out
    }

    /// Reads a number only if it is below p, so that each has one encoding.
    pub(super) fn from_canonical(bytes: &[u8; 32]) -> Option<Self> {
        let element = Self::from_bytes(*bytes);
        (element.to_bytes() == *bytes).then_some(element)
    }

    /// The canonical encoding.
    pub(super) fn to_bytes(self) -> [u8; 32] {
        let mut bytes = [0; 32];
        fiat::fiat_25519_to_bytes(&mut bytes, &self.0);
        bytes
    }

    #[inline]
    pub(super) const fn loose(&self) -> Loose {
        let mut out = Loose::ZERO;
        fiat::fiat_25519_relax(&mut out.0, &self.0);
        out
    }

    /// The inverse, as the power p - 2. That has bits 0 to 254 set, but for bits 2 and 4.
    pub(super) fn invert(self) -> Self {
        (0..254).rev().fold(self, |power, bit| match bit {
            2 | 4 => power * power,
            _ => power * power * self,
        })
    }
}

impl Loose {
    pub(super) const ZERO: Self = Self(fiat::fiat_25519_loose_field_element([0; LIMBS]));

    /// Starts to fetch the one or two cache lines that it lies in.
    pub(super) fn prefetch(&self) {
        lomos_hash::prefetch(&self.0[0]);
        lomos_hash::prefetch(&self.0[LIMBS - 1]);
    }

    pub(super) fn carry(&self) -> Element {
        let mut out = Element::ZERO;
        fiat::fiat_25519_carry(&mut out.0, &self.0);
        out
    }

    #[inline]
    pub(super) fn times(&self, other: &Self) -> Element {
        let mut out = Element::ZERO;
        fiat::fiat_25519_carry_mul(&mut out.0, &self.0, &other.0);
        out
    }
}

#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
impl Loose {
    /// No limb may be above 3 · 2^51.
    pub(super) fn of_limbs(limbs: [u64; LIMBS]) -> Self {
        Self(fiat::fiat_25519_loose_field_element(limbs))
    }

    #[inline(always)]
    pub(super) fn limb(&self, index: usize) -> u64 {
        self.0[index]
    }
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        // One number has several forms in limbs.
        (*self - *other).carry().to_bytes() == [0; 32]
    }
}

impl Add for Element {
    type Output = Loose;

    #[inline]
    fn add(self, other: Self) -> Loose {
        let mut out = Loose::ZERO;
        fiat::fiat_25519_add(&mut out.0, &self.0, &other.0);
        out
    }
}

impl Sub for Element {
    type Output = Loose;

    #[inline]
    fn sub(self, other: Self) -> Loose {
        let mut out = Loose::ZERO;
        fiat::fiat_25519_sub(&mut out.0, &self.0, &other.0);
        out
    }
}

impl Mul for Element {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        self.loose().times(&other.loose())
    }
}
