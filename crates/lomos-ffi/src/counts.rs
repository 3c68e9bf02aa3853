//! Counters, and the reasons for a refusal.

use core::ffi::c_char;

use lomos_stream::{Counts, Reason};

/// Why a frame was refused. A later library may have more reasons.
pub type lomos_reason = u8;

/// No proof came for it.
pub const LOMOS_REASON_UNSIGNED: lomos_reason = 1;
/// It cannot be read, so its stream is not certain.
pub const LOMOS_REASON_MALFORMED: lomos_reason = 2;
/// The other fragments of its IP packet are missing or overlap.
pub const LOMOS_REASON_INCOMPLETE: lomos_reason = 3;
/// No key is listed for its stream.
pub const LOMOS_REASON_UNLISTED: lomos_reason = 4;
/// Its key is not trusted for its stream.
pub const LOMOS_REASON_UNTRUSTED_KEY: lomos_reason = 5;
/// It also names a stream that its key may not speak for.
pub const LOMOS_REASON_AMBIGUOUS: lomos_reason = 6;
/// Its proof does not match: it was altered or forged.
pub const LOMOS_REASON_BAD_PROOF: lomos_reason = 7;
/// The record's signature does not verify.
pub const LOMOS_REASON_BAD_SIGNATURE: lomos_reason = 8;
/// It, or a later frame, has been accepted already.
pub const LOMOS_REASON_REPLAYED: lomos_reason = 9;
/// Its PRP or HSR twin has been accepted already.
pub const LOMOS_REASON_DUPLICATE: lomos_reason = 10;
/// It was sent longer ago than max-delay.
pub const LOMOS_REASON_STALE: lomos_reason = 11;
/// It is stamped outside its setup's lifetime.
pub const LOMOS_REASON_EXPIRED: lomos_reason = 12;
/// It may be from before the verifier or the signer last started.
pub const LOMOS_REASON_BEFORE_START: lomos_reason = 13;
/// The signer did not answer a challenge in time, so its age is unknown.
pub const LOMOS_REASON_NO_ANCHOR: lomos_reason = 14;
/// It is not from the run of the signer that answers challenges.
pub const LOMOS_REASON_OTHER_RUN: lomos_reason = 15;
/// No valid setup was available for it in time.
pub const LOMOS_REASON_NO_SETUP: lomos_reason = 16;
/// A bounded queue or table was full.
pub const LOMOS_REASON_OVERFLOW: lomos_reason = 17;
/// It has a format version that this release does not know.
pub const LOMOS_REASON_VERSION: lomos_reason = 18;
/// It waited in this box for too long.
pub const LOMOS_REASON_TOO_OLD: lomos_reason = 19;
/// It waited in this box behind more traffic than the box can handle.
pub const LOMOS_REASON_SHED: lomos_reason = 20;
/// It is a tunnelled or management payload, which has no stream to sign.
pub const LOMOS_REASON_UNSUPPORTED: lomos_reason = 21;

/// Every reason is below this, in later libraries too.
pub const LOMOS_REASON_LIMIT: usize = 48;

/// Reasons are only ever added at the end, so these numbers stay.
pub(crate) fn reason_code(reason: Reason) -> lomos_reason {
    reason as lomos_reason + 1
}

/// The word that `lomos status` has for a reason, such as "bad-proof". It is never null and is never
/// to be freed.
#[unsafe(no_mangle)]
pub extern "C" fn lomos_reason_name(reason: lomos_reason) -> *const c_char {
    /// Each name, with zeros after it.
    static NAMES: [[u8; 16]; Reason::ALL.len()] = {
        assert!(Reason::ALL.len() < LOMOS_REASON_LIMIT);
        let mut names = [[0; 16]; Reason::ALL.len()];
        let mut index = 0;
        while index < names.len() {
            let name = Reason::ALL[index].name().as_bytes();
            assert!(name.len() < 16);
            names[index].split_at_mut(name.len()).0.copy_from_slice(name);
            index += 1;
        }
        names
    };
    let name = usize::from(reason).checked_sub(1).and_then(|index| NAMES.get(index));
    name.map_or(c"unknown".as_ptr(), |name| name.as_ptr().cast())
}

/// What has become of messages since the start.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct lomos_counts {
    /// Signed by a publisher, or verified by a subscriber.
    pub proved: u64,
    /// Sent unsigned, or delivered unchecked, as the configuration allows.
    pub passed: u64,
    /// Refused, and sent or delivered all the same.
    pub monitored: u64,
    /// In a subscriber, signed and never verified here. In a publisher, gaps in stNum, sqNum or smpCnt.
    pub missed: u64,
    /// Setups signed, or verified. Until it has one, no frame of a stream can be.
    pub setups: u64,
    /// Setups, answers and proofs that were malformed, forged, or past the budget.
    pub bad_records: u64,
    /// Refused, by `lomos_reason`.
    pub refused: [u64; LOMOS_REASON_LIMIT],
}

impl From<&Counts> for lomos_counts {
    fn from(counts: &Counts) -> Self {
        let mut refused = [0; _];
        for (reason, count) in counts.refused() {
            refused[usize::from(reason_code(reason))] = count;
        }
        let Counts { passed, monitored, missed, setups, bad_records, .. } = *counts;
        Self { proved: counts.proved(), passed, monitored, missed, setups, bad_records, refused }
    }
}
