//! The bridge's two ports.

use std::io::ErrorKind;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use lomos_link::{Port, Ptp, Receiver};

#[derive(Clone)]
pub(super) struct Ports {
    pub(super) device: Arc<Port>,
    pub(super) network: Arc<Port>,
}

impl Ports {
    pub(super) fn both(&self) -> [&Port; 2] {
        [&self.device, &self.network]
    }
}

/// Returns the receivers of the device port and of the network port too. Nothing arrives yet.
pub(super) fn open(wanted: &lomos_config::Ports) -> Result<(Ports, [Receiver; 2])> {
    if wanted.device == wanted.network {
        bail!("the device port and the network port are both {}", wanted.device);
    }
    let ptp = if wanted.transparent_clock { Ptp::LeftAlone } else { Ptp::Forwarded };
    let open = |name: &str, trips| {
        Receiver::open(name, ptp, trips).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => {
                anyhow!("cannot open {name}: run as root, or with CAP_NET_RAW and CAP_NET_ADMIN")
            }
            _ => anyhow!("cannot open {name}: {error}"),
        })
    };
    let (device, from_device) = open(&wanted.device, 2048)?;
    // Forgeries share this queue with the trips. It holds 400 ms of 20,000 a second.
    let (network, from_network) = open(&wanted.network, 8192)?;
    Ok((Ports { device, network }, [from_device, from_network]))
}
