//! Who may speak for which stream.

use alloc::collections::BTreeMap;

use lomos_goose::{Destination, Kind, StreamId};
use lomos_memory::{Arena, List, Pool};

use crate::listing::Listing;
use crate::{KeyId, Mode, SubscriberBudget, Trust, VerifyingKey};

/// A [`Trust`] in the subscriber's own memory.
#[derive(Default)]
pub(super) struct StreamTrust {
    pub(super) mode: Mode,
    pub(super) keys: List<VerifyingKey>,
    pub(super) vlan: Option<u16>,
    pub(super) is_other_name: bool,
}

impl StreamTrust {
    /// The key with this id, if it may sign the stream.
    pub(super) fn key(&self, id: KeyId) -> Option<&VerifyingKey> {
        self.keys.iter().find(|key| key.id() == id)
    }
}

pub(super) struct Trusts {
    pub(super) listed: Listing<StreamTrust>,
    pub(super) unlisted: StreamTrust,
    /// The strictest mode of any stream, which applies to a frame whose stream cannot be told.
    pub(super) strictest_mode: Mode,
    /// The addresses of listed R-GOOSE and R-SV in order, each with the strictest mode there.
    sessions: List<(Destination, Mode)>,
    keys: Pool<VerifyingKey>,
}

impl Trusts {
    pub(super) fn new(budget: &SubscriberBudget, arena: &mut Arena) -> Self {
        Self {
            listed: Listing::new(budget.streams, arena),
            unlisted: StreamTrust::default(),
            strictest_mode: Mode::Enforce,
            sessions: arena.list(budget.streams),
            keys: arena.pool(budget.streams, budget.keys),
        }
    }

    pub(super) fn of(&self, stream: &StreamId) -> &StreamTrust {
        self.listed.get(stream).unwrap_or(&self.unlisted)
    }

    /// The strictest mode of the listed streams that this one could stand in for, since one of the
    /// two is encrypted. Encrypting a forgery, or not encrypting it, would otherwise get it past an
    /// enforced stream under the right name.
    pub(super) fn mode_of_overlapped(&self, stream: &StreamId) -> Mode {
        if stream.is_encrypted() {
            return self.mode_at(stream.destination()).unwrap_or(Mode::Pass);
        }
        // An entry for a name that can be read says what is wanted for that name.
        if !stream.kind().is_routed() || self.is_listed(stream) {
            return Mode::Pass;
        }
        let encrypted = [Kind::RoutedGoose, Kind::RoutedSv]
            .map(|kind| StreamId::encrypted(kind, stream.destination()));
        let overlapped = encrypted.iter().flatten().filter(|other| stream.overlaps(other));
        overlapped.map(|other| self.of(other).mode).fold(Mode::Pass, Mode::max)
    }

    /// Whether the keys for unlisted streams may sign this one. By encrypting, they would otherwise
    /// speak for every listed stream at its address.
    pub(super) fn admits_unlisted(&self, stream: &StreamId) -> bool {
        let hides_listed = stream.is_encrypted() && self.mode_at(stream.destination()).is_some();
        !self.unlisted.keys.is_empty() && !hides_listed
    }

    fn mode_at(&self, destination: Destination) -> Option<Mode> {
        Some(self.sessions[self.place_of(destination).ok()?].1)
    }

    fn place_of(&self, destination: Destination) -> Result<usize, usize> {
        self.sessions.binary_search_by_key(&destination, |&(listed, _)| listed)
    }

    pub(super) fn is_listed(&self, stream: &StreamId) -> bool {
        self.listed.get(stream).is_some()
    }

    /// Replaces them all with those of a configuration that has been checked.
    pub(super) fn replace(&mut self, listed: BTreeMap<StreamId, Trust>, unlisted: Trust) {
        let Trust { mode, keys, vlan, is_other_name } = unlisted;
        self.unlisted = StreamTrust { mode, keys: keys.into(), vlan, is_other_name };
        self.strictest_mode = mode;
        self.listed.clear();
        self.sessions.clear();
        for (stream, Trust { mode, keys, vlan, is_other_name }) in listed {
            self.add(stream, mode, vlan, is_other_name, keys.into_iter());
        }
    }

    /// Lists a new stream. There must be room for it and for its keys.
    pub(super) fn add(
        &mut self,
        stream: StreamId,
        mode: Mode,
        vlan: Option<u16>,
        is_other_name: bool,
        keys: impl Iterator<Item = VerifyingKey>,
    ) {
        let mut trust = StreamTrust { mode, keys: self.keys.take(), vlan, is_other_name };
        trust.keys.reserve_exact(keys.size_hint().0);
        trust.keys.extend(keys);
        self.listed.insert(stream, trust);
        self.strictest_mode = self.strictest_mode.max(mode);
        if matches!(stream.kind(), Kind::RoutedGoose | Kind::RoutedSv) {
            match self.place_of(stream.destination()) {
                Ok(place) => self.sessions[place].1 = self.sessions[place].1.max(mode),
                Err(place) => self.sessions.insert(place, (stream.destination(), mode)),
            }
        }
    }
}
