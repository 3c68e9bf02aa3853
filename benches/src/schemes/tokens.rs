//! Precomputed tokens for DSA and ECDSA, whose signatures are both `s = (z + r x) / k` modulo `q`.

use anyhow::{Context, Result};
use openssl::bn::{BigNum, BigNumContext, BigNumContextRef, BigNumRef};

use super::common::{byte_len, fixed, sha256};

/// A private key and a store of pairs `(1 / k, r)`.
pub struct Tokens {
    order: BigNum,
    private: BigNum,
    store: Vec<(BigNum, BigNum)>,
    context: BigNumContext,
}

/// A random number from 1 to `order - 1`.
pub fn nonzero_below(order: &BigNumRef) -> Result<BigNum> {
    let mut value = BigNum::new()?;
    while value.num_bits() == 0 {
        order.rand_range(&mut value)?;
    }
    Ok(value)
}

/// `a b` modulo `modulus`.
pub fn product(
    a: &BigNumRef,
    b: &BigNumRef,
    modulus: &BigNumRef,
    context: &mut BigNumContextRef,
) -> Result<BigNum> {
    let mut result = BigNum::new()?;
    result.mod_mul(a, b, modulus, context)?;
    Ok(result)
}

impl Tokens {
    pub fn new(order: &BigNumRef, private: &BigNumRef) -> Result<Self> {
        let order = order.to_owned()?;
        let private = private.to_owned()?;
        Ok(Self { order, private, store: Vec::new(), context: BigNumContext::new()? })
    }

    /// Replaces the store. `commit` gives the value that is `r` once reduced, for a nonce `k`.
    pub fn refill(
        &mut self,
        count: usize,
        mut commit: impl FnMut(&BigNumRef, &mut BigNumContextRef) -> Result<BigNum>,
    ) -> Result<()> {
        let order = &self.order;
        let context = &mut self.context;
        // Montgomery's trick inverts every nonce for one inversion and three products each.
        let mut nonces = Vec::new();
        let mut all = BigNum::from_u32(1)?;
        while nonces.len() < count {
            let k = nonzero_below(order)?;
            let mut r = BigNum::new()?;
            r.nnmod(&*commit(&k, context)?, order, context)?;
            if r.num_bits() > 0 {
                let with_k = product(&all, &k, order, context)?;
                nonces.push((k, r, std::mem::replace(&mut all, with_k)));
            }
        }
        let mut inverse = BigNum::new()?;
        inverse.mod_inverse(&all, order, context)?;
        self.store.clear();
        for (k, r, before) in nonces.into_iter().rev() {
            self.store.push((product(&inverse, &before, order, context)?, r));
            inverse = product(&inverse, &k, order, context)?;
        }
        Ok(())
    }

    /// Appends `r` and `s`. The token leaves the store first, so it is never used twice.
    pub fn sign(&mut self, message: &[u8], tag: &mut Vec<u8>) -> Result<()> {
        let (inverse, r) = self.store.pop().context("the tokens are used up")?;
        let digest = BigNum::from_slice(&sha256(&[message]))?;
        let leftmost = &digest >> (256 - self.order.num_bits()).max(0);
        let sum = &leftmost + &product(&r, &self.private, &self.order, &mut self.context)?;
        let s = product(&inverse, &sum, &self.order, &mut self.context)?;
        tag.extend(fixed(&r, &self.order)?);
        tag.extend(fixed(&s, &self.order)?);
        Ok(())
    }

    /// The bytes of the key and the tokens.
    pub fn stored(&self) -> usize {
        byte_len(&self.order) * (1 + 2 * self.store.len())
    }
}

/// The `r` and `s` of a tag, each as long as the group's order.
pub fn halves(tag: &[u8], order_len: usize) -> Result<(BigNum, BigNum)> {
    anyhow::ensure!(tag.len() == 2 * order_len, "the tag has the wrong length");
    Ok((BigNum::from_slice(&tag[..order_len])?, BigNum::from_slice(&tag[order_len..])?))
}
