//! Putting the [extension](crate::extension) into a message's frame, and taking it out again.
//!
//! Taking it out gives back the original frame byte for byte, which a proof is checked against.

use core::ops::Range;

use crate::checksum::crc_x25;
use crate::ethernet::{self, Header, MAX_802_3_LENGTH, PRP_LEN};
use crate::extension::{LOW_12, MAGIC, PREFIX};
use crate::message::Carrier;
use crate::{Error, Message, be16, concatenate};

impl<'a> Message<'a> {
    /// The contents of the frame's extension, if it has one.
    pub fn extension(&self) -> Option<&'a [u8]> {
        self.frame[self.place()?].get(PREFIX..)
    }

    /// The longest contents that an extension can have on a port with this MTU. Zero in UDP.
    pub fn extension_room(&self, mtu: usize) -> usize {
        self.room(mtu).unwrap_or(0)
    }

    /// `None` if not even an empty extension fits.
    fn room(&self, mtu: usize) -> Option<usize> {
        self.place()?;
        let lengths = ethernet::headers(self.frame).filter(|&(header, ..)| header == Header::Snap);
        let in_lengths = lengths.filter_map(|(_, at, _)| be16(self.frame, at));
        let in_mtu = ethernet::longest(self.frame, mtu).saturating_sub(self.frame.len());
        in_lengths
            .map(|length| MAX_802_3_LENGTH.saturating_sub(length).into())
            .fold(in_mtu.min(LOW_12.into()), usize::min)
            .checked_sub(PREFIX)
    }

    /// Writes the frame with an extension that holds `contents`, at the start of `out`.
    ///
    /// # Errors
    /// [`Error::ShortBuffer`], or [`Error::NoRoom`] if the result could not be undone.
    pub fn add_extension<'o>(&self, contents: &[u8], out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        let place = self.place().filter(|_| Some(contents.len()) <= self.room(usize::MAX));
        let (before, after) = self.frame.split_at(place.ok_or(Error::NoRoom)?.start);
        let at = self.link.payload + 4;
        let len = (PREFIX + contents.len()) as u16;
        let original = [before[at] & 0x0F, before[at + 1], before[at + 2], before[at + 3]];
        let frame = concatenate(&[before, MAGIC, &original, contents, after], out)?;

        set_low_12(frame, at, len);
        let crc = crc_x25(&frame[at - 6..at + 2]);
        frame[at + 2..at + 4].copy_from_slice(&crc.to_be_bytes());
        self.resize(frame, len);
        // At the new length, trailing bytes could look like a PRP trailer by chance.
        let grown = usize::from(len);
        if self.link.end(frame, before.len() + grown) != self.end + grown {
            return Err(Error::NoRoom);
        }
        Ok(frame)
    }

    /// Writes the frame as it was before [`add_extension`](Self::add_extension), at the start of `out`.
    ///
    /// # Errors
    /// [`Error::NoExtension`] or [`Error::ShortBuffer`].
    pub fn remove_extension<'o>(&self, out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        let place = self.place().filter(|place| !place.is_empty()).ok_or(Error::NoExtension)?;
        let frame = concatenate(&[&self.frame[..place.start], &self.frame[place.end..]], out)?;
        let at = self.link.payload + 4;
        let original = &self.frame[place.start + MAGIC.len()..];
        set_low_12(frame, at, u16::from_be_bytes([original[0], original[1]]));
        frame[at + 2..at + 4].copy_from_slice(&original[2..4]);
        self.resize(frame, (place.len() as u16).wrapping_neg());
        Ok(frame)
    }

    fn place(&self) -> Option<Range<usize>> {
        match &self.carrier {
            Carrier::Ethernet { extension } => extension.clone(),
            Carrier::Udp { .. } => None,
        }
    }

    /// Adds `delta` to the 802.3 lengths and the HSR and PRP sizes in a copy of this frame.
    fn resize(&self, copy: &mut [u8], delta: u16) {
        let sizes = ethernet::headers(self.frame).filter_map(|(header, at, _)| match header {
            Header::Snap => Some(at),
            Header::Hsr => Some(at + 2),
            Header::Vlan | Header::JumboSnap => None,
        });
        let prp = (self.end < self.frame.len()).then(|| copy.len() - PRP_LEN + 2);
        for at in sizes.chain(prp) {
            set_low_12(copy, at, u16::from_be_bytes([copy[at], copy[at + 1]]).wrapping_add(delta));
        }
    }
}

fn set_low_12(frame: &mut [u8], at: usize, value: u16) {
    let [high, low] = (value & LOW_12).to_be_bytes();
    frame[at] = frame[at] & 0xF0 | high;
    frame[at + 1] = low;
}
