//! One line of the forensic listing, as JSON, text and CSV.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use lomos_goose::Message;
use lomos_journal::values;
use serde::Serialize;

use crate::signer::Signer;
use crate::text::safe;

/// The first time that has no four-digit year.
const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);

pub const CSV_HEADINGS: [&str; 15] = [
    "file",
    "frame",
    "outcome",
    "reason",
    "signed_at",
    "captured_at",
    "key_id",
    "key_file",
    "stream",
    "source",
    "st_num",
    "sq_num",
    "simulated",
    "changes",
    "signer",
];

#[derive(Serialize)]
pub struct Entry {
    pub file: String,
    pub frame: u64,
    /// `verified`, or what the journal's mark says.
    pub outcome: &'static str,
    #[serde(flatten)]
    pub standing: Standing,
    /// By the clock of whatever made the capture. It is not signed.
    pub captured_at: Option<String>,
    /// `None` for a frame that cannot be read.
    pub stream: Option<String>,
    pub source: String,
    pub st_num: Option<u64>,
    pub sq_num: Option<u64>,
    pub simulated: bool,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Standing {
    Verified {
        /// By the signer's wall clock, which may be wrong.
        signed_at: Option<String>,
        key_id: String,
        key_file: String,
        /// The holder of the key, if it has a certificate.
        signer: Option<Box<Signer>>,
        proof: &'static str,
        run: String,
        setup: u64,
    },
    Unverified {
        reason: String,
    },
}

/// A value that differs from that in the stream's last message. In a first message, all do.
#[derive(Serialize)]
pub struct Change {
    entry: String,
    from: Option<String>,
    to: Option<String>,
}

/// The values of `message` that differ from those in the `earlier` allData.
pub fn changes(earlier: &[u8], message: &Message<'_>) -> Vec<Change> {
    let Some(later) = message.all_data().filter(|&later| later != earlier) else {
        return Vec::new();
    };
    let [earlier, later] = [earlier, later].map(values::read);
    let own = |change: values::Change<'_>| Change {
        entry: change.entry.into(),
        from: change.from.map(String::from),
        to: change.to.map(String::from),
    };
    values::changes(&earlier, &later).into_iter().map(own).collect()
}

/// A time since 1970 as text, if it has a four-digit year.
pub fn timestamp(time: Duration) -> Option<String> {
    (time < YEAR_10000).then(|| humantime::format_rfc3339_micros(UNIX_EPOCH + time).to_string())
}

impl Entry {
    /// In the order of [`CSV_HEADINGS`].
    pub fn cells(&self) -> [String; CSV_HEADINGS.len()] {
        let (reason, signed_at, key_id, key_file) = match &self.standing {
            Standing::Verified { signed_at, key_id, key_file, .. } => {
                ("", signed_at.as_deref(), &key_id[..], &key_file[..])
            }
            Standing::Unverified { reason } => (&reason[..], None, "", ""),
        };
        let number = |number: Option<u64>| number.map_or(String::new(), |it| it.to_string());
        [
            &self.file[..],
            &self.frame.to_string(),
            self.outcome,
            reason,
            signed_at.unwrap_or(""),
            self.captured_at.as_deref().unwrap_or(""),
            key_id,
            key_file,
            self.stream.as_deref().unwrap_or(""),
            &self.source,
            &number(self.st_num),
            &number(self.sq_num),
            &self.simulated.to_string(),
            &self.changes_in_words(),
            &self.signer().unwrap_or_default(),
        ]
        .map(as_text)
    }

    fn signer(&self) -> Option<String> {
        let Standing::Verified { signer, .. } = &self.standing else { return None };
        signer.as_deref().map(Signer::name)
    }

    fn changes_in_words(&self) -> String {
        let in_words = |Change { entry, from, to }: &Change| match (from, to) {
            (None, Some(to)) => format!("#{entry} is {to}"),
            (from, to) => format!(
                "#{entry} {} -> {}",
                from.as_deref().unwrap_or("none"),
                to.as_deref().unwrap_or("none")
            ),
        };
        self.changes.iter().map(in_words).collect::<Vec<_>>().join(", ")
    }
}

/// Keeps a spreadsheet from taking a cell for a formula. Some split a line at semicolons whatever its
/// quotes, so what follows one counts as a cell too.
fn as_text(cell: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.into() }
    };
    safe(cell).split(';').map(guard).collect::<Vec<_>>().join(";")
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, voucher) = match &self.standing {
            Standing::Verified { signed_at, key_id, key_file, .. } => (
                signed_at,
                format!("{} ({key_id})", self.signer().unwrap_or_else(|| safe(key_file))),
            ),
            Standing::Unverified { reason } => (
                &self.captured_at,
                format!("UNVERIFIED: {} ({reason}) from {}", self.outcome, self.source),
            ),
        };
        let time = time.as_deref().unwrap_or("unknown");
        let stream = self.stream.as_deref().unwrap_or("an unreadable frame");
        write!(f, "{:>7}  {time:27}  {voucher}  {stream}", self.frame)?;
        if let (Some(st_num), Some(sq_num)) = (self.st_num, self.sq_num) {
            write!(f, "  stNum {st_num} sqNum {sq_num}")?;
        }
        if self.simulated {
            write!(f, "  simulated")?;
        }
        if self.changes.is_empty() {
            Ok(())
        } else {
            write!(f, "\n{:9}{}", "", self.changes_in_words())
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_can_start_a_formula_or_a_line() {
        let cells = ["=1+1", " @x", "a;-2;b", "\t+1", "a-b\n=c"].map(super::as_text);
        assert_eq!(cells, ["'=1+1", "' @x", "a;'-2;b", r"\t+1", r"a-b\n=c"]);
    }
}
