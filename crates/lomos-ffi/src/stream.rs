//! How C names a stream.

use core::ffi::{CStr, c_char};
use core::net::IpAddr;

use lomos_stream::lomos_goose::{Destination, Kind, StreamId};

use crate::status::Problem;

/// What a stream carries, and how.
pub type lomos_kind = u8;

/// GOOSE on Ethernet.
pub const LOMOS_KIND_GOOSE: lomos_kind = 1;
/// Sampled Values on Ethernet.
pub const LOMOS_KIND_SV: lomos_kind = 2;
/// R-GOOSE, on UDP port 102.
pub const LOMOS_KIND_ROUTED_GOOSE: lomos_kind = 3;
/// R-SV, on UDP port 102.
pub const LOMOS_KIND_ROUTED_SV: lomos_kind = 4;
/// IEEE C37.118 synchrophasors on UDP.
pub const LOMOS_KIND_SYNCHROPHASOR: lomos_kind = 5;

/// A MAC address, or an IPv4 or IPv6 address.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct lomos_address {
    /// 6, 4 or 16.
    pub len: u8,
    /// In the order of the wire.
    pub bytes: [u8; 16],
}

impl lomos_address {
    pub(crate) fn ip(&self) -> Option<IpAddr> {
        match self.len {
            4 => self.bytes.first_chunk::<4>().copied().map(IpAddr::from),
            16 => Some(self.bytes.into()),
            _ => None,
        }
    }

    fn destination(&self) -> Option<Destination> {
        match self.len {
            6 => self.bytes.first_chunk().copied().map(Destination::Mac),
            _ => self.ip().map(Destination::Ip),
        }
    }
}

/// One stream. Its kind, destination, APPID and name must be just those in its frames, which
/// `lomos inspect` shows.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct lomos_stream_config {
    /// One of `LOMOS_KIND_`.
    pub kind: lomos_kind,
    /// A MAC address on Ethernet, and else an IP address.
    pub destination: lomos_address,
    /// The APPID, or a PMU's IDCODE.
    pub appid: u16,
    /// The gocbRef or svID, of up to 160 bytes. It is empty for a PMU. Encrypted R-GOOSE or
    /// R-SV has the name "(encrypted)", with APPID 0.
    pub name: *const c_char,
    /// Not 0 if its frames have an 802.1Q tag. Setups and challenges that go before its first frame
    /// then have one too.
    pub has_vlan: u8,
    /// That tag: priority << 13 | VLAN id.
    pub vlan: u16,
}

impl lomos_stream_config {
    /// # Safety
    /// `name` must be null or a C string.
    pub(crate) unsafe fn id(&self) -> Result<StreamId, Problem> {
        let kind = match self.kind {
            LOMOS_KIND_GOOSE => Kind::Goose,
            LOMOS_KIND_SV => Kind::Sv,
            LOMOS_KIND_ROUTED_GOOSE => Kind::RoutedGoose,
            LOMOS_KIND_ROUTED_SV => Kind::RoutedSv,
            LOMOS_KIND_SYNCHROPHASOR => Kind::Synchrophasor,
            _ => return Err(Problem::with(c"kind")),
        };
        let suits_kind = |to: &Destination| matches!(to, Destination::Ip(_)) == kind.is_routed();
        let destination = self.destination.destination().filter(suits_kind);
        let destination = destination.ok_or(Problem::with(c"destination"))?;
        // SAFETY: the caller's promise.
        let name = (!self.name.is_null()).then(|| unsafe { CStr::from_ptr(self.name) }.to_bytes());
        // No frame could match a PMU with a name, or another stream with none.
        let name = name.filter(|name| name.is_empty() == (kind == Kind::Synchrophasor));
        let id = name.and_then(|name| StreamId::new(kind, destination, self.appid, name));
        id.ok_or(Problem::with(c"name"))
    }

    pub(crate) fn vlan(&self) -> Option<u16> {
        (self.has_vlan != 0).then_some(self.vlan)
    }
}

/// Fails if a stream cannot be read, or is there twice.
///
/// # Safety
/// As for [`lomos_stream_config::id`].
pub(crate) unsafe fn check_streams<'a>(
    mut streams: impl Iterator<Item = &'a lomos_stream_config> + Clone,
) -> Result<(), Problem> {
    // SAFETY: the caller's promise.
    let id = |stream: &lomos_stream_config| unsafe { stream.id() };
    while let Some(stream) = streams.next() {
        let own = id(stream)?;
        let alike = streams.clone().filter(|other| other.appid == stream.appid);
        if alike.filter_map(|other| id(other).ok()).any(|other| other == own) {
            return Err(Problem::with(c"streams"));
        }
    }
    Ok(())
}
