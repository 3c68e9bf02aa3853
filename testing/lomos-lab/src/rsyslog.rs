//! A real syslog server, on a host's loopback.

use std::fs;
use std::path::PathBuf;
use std::process::Child;

use serde_json::Value;

use crate::{Host, Lab, eventually};

/// A running `rsyslogd` that takes UDP and TCP on port 514. Dropping it ends it.
pub struct Rsyslog {
    child: Child,
    file: PathBuf,
    /// How many messages have been looked at.
    seen: usize,
}

impl Rsyslog {
    /// Starts one with an empty log. `name` names its files.
    pub fn start(lab: &Lab, host: &Host, name: &str) -> Self {
        let [file, config] = ["log", "conf"].map(|it| lab.path(&format!("{name}.rsyslog.{it}")));
        fs::write(&file, "").unwrap();
        let settings = format!(
            r#"module(load="imudp") input(type="imudp" address="127.0.0.1" port="514")
            module(load="imtcp") input(type="imtcp" address="127.0.0.1" port="514")
            module(load="mmpstrucdata") action(type="mmpstrucdata")
            template(name="json" type="list") {{
                constant(value="{{") property(name="syslogseverity-text" outname="severity" format="jsonf")
                constant(value=",") property(name="syslogfacility-text" outname="facility" format="jsonf")
                constant(value=",") property(name="msgid" outname="event" format="jsonf")
                constant(value=",") property(name="msg" outname="message" format="jsonf")
                constant(value=",\"data\":") property(name="$!all-json") constant(value="}}\n")
            }}
            if $app-name == "lomos" then action(type="omfile" file="{}" template="json")"#,
            file.display()
        );
        fs::write(&config, settings).unwrap();
        let child =
            host.command("rsyslogd").args(["-n", "-iNONE", "-f"]).arg(config).spawn().unwrap();
        let server = Self { child, file, seen: 0 };
        assert!(eventually(|| host.run("ss", "-Hlntu").matches(":514 ").count() == 2));
        server
    }

    /// Every message so far, as rsyslog has understood it: its `severity`, `facility`, `event` and
    /// `message`, and the fields of its structured data.
    pub fn messages(&self) -> Vec<Value> {
        let read = |line: &str| {
            let mut message: Value = serde_json::from_str(line).unwrap();
            let fields = message["data"]["rfc5424-sd"]["lomos@32473"].take();
            let fields = fields.as_object().cloned().unwrap_or_default();
            message.as_object_mut().unwrap().extend(fields);
            message
        };
        let text = fs::read_to_string(&self.file).unwrap();
        text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(read).collect()
    }

    /// Waits for the next message of this event, and passes over those before it.
    #[track_caller]
    pub fn next(&mut self, event: &str) -> Value {
        let find = || {
            self.messages()
                .into_iter()
                .enumerate()
                .skip(self.seen)
                .find(|(_, it)| it["event"] == event)
        };
        _ = eventually(|| find().is_some());
        let (place, message) =
            find().unwrap_or_else(|| panic!("no {event} is in {:#?}", self.messages()));
        self.seen = place + 1;
        message
    }
}

impl Drop for Rsyslog {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
