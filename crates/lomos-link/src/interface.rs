//! A network interface by name: its properties, its link and its switch.
//!
//! Most calls here take the kernel's one network lock, which a driver that resets any port can hold
//! for seconds. So no thread that moves frames or feeds the watchdog may make them.

use std::mem::zeroed;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::{fs, io};

use crate::{check, socket};

const ETHTOOL_GLINK: u32 = 0x0A;
const ETHTOOL_GFLAGS: u32 = 0x25;
const ETHTOOL_SFLAGS: u32 = 0x26;
const ETHTOOL_GGRO: u32 = 0x2B;
const ETHTOOL_SGRO: u32 = 0x2C;
const ETH_FLAG_LRO: u32 = 1 << 15;

/// A handle that stays good while the interface comes and goes.
#[derive(Debug)]
pub struct Interface {
    name: String,
    mac: [u8; 6],
    control: OwnedFd,
}

impl Interface {
    /// Finds an interface. The error for a missing one lists those that there are.
    pub fn find(name: &str) -> io::Result<Self> {
        let all = pnet_datalink::interfaces();
        let Some(found) = all.iter().find(|interface| interface.name == name) else {
            let names: Vec<&str> = all.iter().map(|interface| interface.name.as_str()).collect();
            let message = format!("there is no such interface; this box has {}", names.join(", "));
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        };
        let mac =
            found.mac.ok_or_else(|| io::Error::other("it is not an Ethernet interface"))?.octets();
        Ok(Self { name: name.into(), mac, control: socket(libc::AF_UNIX, libc::SOCK_DGRAM)? })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its MAC address when it was found.
    pub fn mac(&self) -> [u8; 6] {
        self.mac
    }

    /// Its index, which changes if it is unplugged and plugged in again.
    pub fn index(&self) -> io::Result<i32> {
        // SAFETY: this request sets that member.
        self.ask(libc::SIOCGIFINDEX, |_| {}).map(|answer| unsafe { answer.ifr_ifru.ifru_ifindex })
    }

    /// Its MTU.
    pub fn mtu(&self) -> io::Result<usize> {
        // SAFETY: this request sets that member.
        self.ask(libc::SIOCGIFMTU, |_| {})
            .map(|answer| unsafe { answer.ifr_ifru.ifru_mtu } as usize)
    }

    /// Sets its MTU. Many drivers drop the link for a moment.
    pub fn set_mtu(&self, mtu: usize) -> io::Result<()> {
        self.ask(libc::SIOCSIFMTU, |request| request.ifr_ifru.ifru_mtu = mtu as _).map(drop)
    }

    /// Whether it exists, is switched on and has a carrier.
    pub fn has_link(&self) -> bool {
        // The RUNNING flag can lag the carrier by a second, so the driver is asked first.
        match self.ethtool(ETHTOOL_GLINK, 0) {
            Ok(link) => link != 0,
            Err(_) => self.flags().is_ok_and(|flags| flags & libc::IFF_RUNNING as i16 != 0),
        }
    }

    /// Its IP addresses.
    pub fn addresses(&self) -> Vec<IpAddr> {
        let all = pnet_datalink::interfaces();
        let own = all.iter().filter(|interface| interface.name == self.name);
        own.flat_map(|interface| &interface.ips).map(|network| network.ip()).collect()
    }

    /// Stops the kernel (GRO) and the card (LRO) from merging received frames. Returns whether
    /// either did.
    pub fn stop_merging(&self) -> io::Result<bool> {
        let mut did_merge = false;
        for (get, set, bit) in
            [(ETHTOOL_GGRO, ETHTOOL_SGRO, 1), (ETHTOOL_GFLAGS, ETHTOOL_SFLAGS, ETH_FLAG_LRO)]
        {
            let features = self.ethtool(get, 0)?;
            if features & bit != 0 {
                self.ethtool(set, features & !bit)?;
                did_merge = true;
            }
        }
        Ok(did_merge)
    }

    /// Sets `/proc/sys/net/PROTOCOL/conf/NAME/SETTING`. Returns whether that changed it.
    pub fn configure(&self, protocol: &str, setting: &str, value: &str) -> io::Result<bool> {
        let path = format!("/proc/sys/net/{protocol}/conf/{}/{setting}", self.name);
        if fs::read_to_string(&path)?.trim() == value {
            return Ok(false);
        }
        fs::write(path, value).map(|()| true)
    }

    /// Switches it on or off.
    pub fn set_up(&self, up: bool) -> io::Result<()> {
        let old = self.flags()?;
        let new = if up { old | libc::IFF_UP as i16 } else { old & !(libc::IFF_UP as i16) };
        if new != old {
            self.ask(libc::SIOCSIFFLAGS, |request| request.ifr_ifru.ifru_flags = new)?;
        }
        Ok(())
    }

    /// Makes one of the ethtool requests that take and give a single number.
    fn ethtool(&self, command: u32, value: u32) -> io::Result<u32> {
        let mut data = [command, value];
        self.ask(libc::SIOCETHTOOL, |request| {
            request.ifr_ifru.ifru_data = data.as_mut_ptr().cast()
        })?;
        Ok(data[1])
    }

    fn flags(&self) -> io::Result<i16> {
        // SAFETY: this request sets that member.
        self.ask(libc::SIOCGIFFLAGS, |_| {}).map(|answer| unsafe { answer.ifr_ifru.ifru_flags })
    }

    fn ask(
        &self,
        what: libc::c_ulong,
        fill: impl FnOnce(&mut libc::ifreq),
    ) -> io::Result<libc::ifreq> {
        // SAFETY: the struct holds only numbers and a pointer.
        let mut request: libc::ifreq = unsafe { zeroed() };
        for (to, from) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(self.name.bytes()) {
            *to = from as libc::c_char;
        }
        fill(&mut request);
        // SAFETY: each request here takes an `ifreq`, and any pointer in it outlives the call.
        check(unsafe { libc::ioctl(self.control.as_raw_fd(), what as _, &raw mut request) })?;
        Ok(request)
    }
}
