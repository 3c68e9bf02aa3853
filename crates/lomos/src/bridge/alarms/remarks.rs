//! The events of a stream that are no alarms.

use lomos_stream::Gap;
use lomos_supervision::{Remark, Role};

use crate::bridge::log::{Event, Kind};
use crate::bridge::threads::wall_time;
use crate::text::{count, place_of_gap, utc};

/// `subject` names the stream.
pub(super) fn event(role: Role, subject: &str, remark: Remark) -> Event {
    match remark {
        Remark::Forgeries { count: frames, reason } => {
            let message = format!(
                "forgeries: {subject}: {} forged, altered or replayed, the last {}; the genuine stream goes on",
                count(frames, "frame"),
                reason.name()
            );
            Event::new(Kind::Forgeries, message).with("count", frames).with("reason", reason.name())
        }
        Remark::Missed { count: frames, gap } => {
            let Gap { ended, st_num, sq_num, smp_cnt, .. } = gap;
            let ended = utc(wall_time(ended));
            let stretch = match role {
                Role::Publish => "between the device and this box",
                Role::Subscribe => "after signing",
            };
            let message = format!(
                "missed: {subject}: {} lost {stretch}, the last before {} at {ended}",
                count(frames, "frame"),
                place_of_gap(st_num, sq_num, smp_cnt)
            );
            Event::new(Kind::FramesMissed, message)
                .with("count", frames)
                .with_any("st_num", st_num)
                .with_any("sq_num", sq_num)
                .with_any("smp_cnt", smp_cnt)
                .with("arrived", ended)
        }
    }
}
