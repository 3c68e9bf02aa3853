//! Integers in the byte order of the machine that wrote the file.

/// Readers index `bytes` directly: callers check the record's length first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Little,
    Big,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::Little, Self::Big];

    pub fn u16(self, bytes: &[u8], at: usize) -> u16 {
        u16::from_le_bytes(self.little(bytes, at))
    }

    pub fn u32(self, bytes: &[u8], at: usize) -> u32 {
        u32::from_le_bytes(self.little(bytes, at))
    }

    pub fn i64(self, bytes: &[u8], at: usize) -> i64 {
        i64::from_le_bytes(self.little(bytes, at))
    }

    pub fn bytes(self, value: u32) -> [u8; 4] {
        self.little(&value.to_le_bytes(), 0)
    }

    fn little<const N: usize>(self, bytes: &[u8], at: usize) -> [u8; N] {
        let mut field = [0; N];
        field.copy_from_slice(&bytes[at..at + N]);
        if self == Self::Big {
            field.reverse();
        }
        field
    }
}
