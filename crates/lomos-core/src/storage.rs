//! The memory of a tree: wiped when dropped, with its nodes laid level after level.

use crate::Error;

/// The storage of a tree made with `new`. It needs the `alloc` feature.
#[non_exhaustive]
pub struct Heap {
    #[cfg(feature = "alloc")]
    bytes: alloc::vec::Vec<u8>,
}

#[cfg(feature = "alloc")]
impl Heap {
    pub(crate) fn zeroed(len: usize) -> Self {
        Self { bytes: alloc::vec![0; len] }
    }
}

impl AsMut<[u8]> for Heap {
    fn as_mut(&mut self) -> &mut [u8] {
        #[cfg(feature = "alloc")]
        return &mut self.bytes;
        #[cfg(not(feature = "alloc"))]
        return &mut [];
    }
}

impl core::fmt::Debug for Heap {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Heap").finish_non_exhaustive()
    }
}

/// The first `len` bytes of the caller's storage.
pub(crate) struct Wiped<S: AsMut<[u8]>> {
    storage: S,
    len: usize,
}

impl<S: AsMut<[u8]>> Wiped<S> {
    pub(crate) fn new(mut storage: S, len: usize) -> Result<Self, Error> {
        if storage.as_mut().len() < len {
            return Err(Error::ShortBuffer { needed: len });
        }
        Ok(Self { storage, len })
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        &mut self.storage.as_mut()[..self.len]
    }
}

impl<S: AsMut<[u8]>> Drop for Wiped<S> {
    fn drop(&mut self) {
        let bytes = self.bytes();
        bytes.fill(0);
        zeroize::optimization_barrier(bytes);
    }
}

/// Where `level` starts among the nodes of a tree of `size` leaves. Leaves are level 0.
pub(crate) fn level_start(size: usize, level: u8) -> usize {
    2 * size - ((2 * size) >> level)
}
