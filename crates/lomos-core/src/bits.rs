//! A message of any number of bits.

/// A borrowed bit string, most significant bit of each byte first.
///
/// Byte slices and arrays convert into it, so `prove` and `verify` take them as they are.
#[derive(Clone, Copy, Debug)]
pub struct Bits<'a> {
    whole: &'a [u8],
    /// The bits after the whole bytes, at the top of this byte; the rest of it is zero.
    last: u8,
    last_len: u8,
}

impl<'a> Bits<'a> {
    /// The first `len` bits of `bytes`, or `None` if it has fewer.
    pub fn new(bytes: &'a [u8], len: usize) -> Option<Self> {
        let (whole, rest) = bytes.split_at_checked(len / 8)?;
        let last_len = (len % 8) as u8;
        let last = if last_len == 0 { 0 } else { rest.first()? & !(0xFF >> last_len) };
        Some(Self { whole, last, last_len })
    }

    pub(crate) fn len(&self) -> usize {
        self.whole.len().saturating_mul(8).saturating_add(self.last_len.into())
    }

    pub(crate) fn whole_bytes(&self) -> &'a [u8] {
        self.whole
    }

    /// The incomplete last byte, if any, and how many bits it has.
    pub(crate) fn last_byte(&self) -> (&[u8], u8) {
        (&core::slice::from_ref(&self.last)[..usize::from(self.last_len > 0)], self.last_len)
    }
}

impl<'a> From<&'a [u8]> for Bits<'a> {
    fn from(whole: &'a [u8]) -> Self {
        Self { whole, last: 0, last_len: 0 }
    }
}

impl<'a, const LEN: usize> From<&'a [u8; LEN]> for Bits<'a> {
    fn from(bytes: &'a [u8; LEN]) -> Self {
        bytes.as_slice().into()
    }
}
