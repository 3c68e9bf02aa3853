//! The tunnels in which a remote mirror sends its copies of frames.

use crate::{ethernet, ip, words};

const GRE: u8 = 47;

/// A kind of tunnel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mirror {
    /// ERSPAN of type I, which is GRE with no options.
    Erspan1,
    /// ERSPAN of type II.
    Erspan2,
    /// ERSPAN of type III, with a platform's subheader.
    Erspan3,
    /// Ethernet in GRE, with a key.
    Gre,
    /// VXLAN.
    Vxlan,
}

impl Mirror {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::Erspan1, Self::Erspan2, Self::Erspan3, Self::Gre, Self::Vxlan];

    /// The frames that carry `frame`, in IP fragments of `size` bytes, which is a multiple of 8.
    pub fn wrap(self, frame: &[u8], header: ip::Header, size: usize) -> Vec<Vec<u8>> {
        let gre = |head: &[u16]| (GRE, [&words(head), frame].concat());
        let (protocol, payload) = match self {
            Self::Erspan1 => gre(&[0, 0x88BE]),
            Self::Erspan2 => gre(&[0x1000, 0x88BE, 0, header.id, 0x1000, 1, 0, 0]),
            Self::Erspan3 => {
                gre(&[0x1000, 0x22EB, 0, header.id, 0x2000, 1, 0, 0, 0, 1, 0x0C00, 0, 0, 0])
            }
            Self::Gre => gre(&[0x2000, 0x6558, 0, 7]),
            Self::Vxlan => {
                let vxlan = [&words(&[0x0800, 0, 0, 0x0700]), frame].concat();
                (header.protocol, ip::udp(50_000, 4789, &vxlan))
            }
        };
        let bodies = ip::Header { protocol, ..header }.fragments(&payload, size);
        bodies.iter().map(|body| ethernet::frame([2; 6], [6; 6], &[body])).collect()
    }
}
