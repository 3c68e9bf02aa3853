//! Noticing frames that fail their checks while the genuine stream goes on.

use std::time::Duration;

use lomos_stream::{Instant, Reason};

use crate::Remark;
use crate::facts::Facts;

/// The least time between two events of one stream.
const REMARK_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Forgeries {
    /// The stream's count of suspect refusals at the last review.
    counted: u64,
    /// Since when genuine frames have been coming.
    healthy_since: Option<Instant>,
    pending: Option<Pending>,
    remarked: Option<Instant>,
}

/// Suspect refusals that no event has told of. They may yet turn out to be the start of an outage.
struct Pending {
    noticed: Instant,
    count: u64,
    reason: Reason,
}

/// The other reasons also befall genuine frames, as at a restart or in an overload.
fn is_suspect(reason: Reason) -> bool {
    use Reason::{Ambiguous, BadProof, Replayed, Unsigned, UntrustedKey};
    matches!(reason, Unsigned | BadProof | UntrustedKey | Ambiguous | Replayed)
}

impl Forgeries {
    pub(crate) fn review(
        &mut self,
        facts: &Facts<'_>,
        patience: Duration,
        now: Instant,
    ) -> Option<Remark> {
        let suspect = facts.counts.refused().filter(|&(reason, _)| is_suspect(reason));
        let before = std::mem::replace(&mut self.counted, suspect.map(|(_, count)| count).sum());
        let Some(verified) = facts.last_verified.filter(|&at| now - at <= patience) else {
            self.healthy_since = None;
            self.pending = None;
            return None;
        };
        let healthy_since = *self.healthy_since.get_or_insert(verified);

        // What is left over from an outage is refused up to `max-delay` after its end.
        if let Some((reason, arrived)) = facts.last_refusal
            && self.counted > before
            && arrived >= healthy_since
        {
            let pending = self.pending.get_or_insert(Pending { noticed: now, count: 0, reason });
            pending.count += self.counted - before;
            pending.reason = reason;
        }
        let is_due = self.remarked.is_none_or(|at| now - at >= REMARK_INTERVAL);
        let Pending { count, reason, .. } =
            self.pending.take_if(|it| is_due && verified > it.noticed)?;
        self.remarked = Some(now);
        Some(Remark::Forgeries { count, reason })
    }
}
