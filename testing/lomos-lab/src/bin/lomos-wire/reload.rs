//! What reloading 1,000 certificates takes, and what it does to the trips that pass meanwhile.

use std::fs;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use lomos_goose::Kind;
use lomos_lab::{Lab, Station, Tap, pace, section};
use lomos_meter::Samples;
use lomos_testkit::Ca;

use crate::experiments::sized;
use crate::meter::{Delays, Meter, send_stamped};

const CERTIFICATES: usize = 1000;
const TRIPS_A_SECOND: usize = 200;
const TURNS: usize = 20;
const CASES: [Case; 3] = [Case::Quiet, Case::Spinning, Case::Reloading];

/// What goes on beside the trips.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Case {
    Quiet,
    /// A thread outside the bridges keeps a core as busy as the reloads do.
    Spinning,
    /// One reload follows another.
    Reloading,
}

pub fn run(lab: &Lab) {
    let Some(ca) = Ca::root(lab.path("ca"), "/CN=Root", Ca::P256) else { return };
    fs::create_dir(lab.path("issued")).unwrap();
    let names: Vec<_> = (0..CERTIFICATES).map(|number| format!("P{number}")).collect();
    for name in &names {
        lab.json(&["keygen", name, "--request"]);
        ca.issue(&lab.path(&format!("{name}.csr")), &lab.path(&format!("issued/{name}.crt")));
    }
    ca.write_crl(&lab.path("issued/ca.crl"), "");

    let [a, b] = Station::pair();
    let publisher = Tap::with(&a.device, |_, _| {});
    let meter = Meter::on(&b.device);
    let mut source = sized(Kind::Goose, 1, 200);
    lab.configure(&a, "key = 'P0.key'", &section("publish", &source.stream(), ""));
    let _signer = lab.start(&a);
    for named in [10, CERTIFICATES] {
        let entry =
            section("subscribe", &source.stream(), &format!("signers = {:?}", &names[..named]));
        lab.configure(
            &b,
            "",
            &format!("[trust]\nauthorities = 'ca/ca.crt'\nfolder = 'issued'\n{entry}"),
        );
        let verifier = lab.start(&b);
        sleep(Duration::from_millis(1500));
        let mut delays = CASES.map(|_| Delays::default());
        let mut seconds = Samples(Vec::new());
        // Taking turns spreads the machine's drift over all.
        for (case, at) in CASES.into_iter().zip(0..).cycle().take(CASES.len() * TURNS) {
            thread::scope(|scope| {
                let trip = |_| send_stamped(&publisher, &mut source.event());
                let trips = scope.spawn(|| pace(TRIPS_A_SECOND, TRIPS_A_SECOND as f64, trip));
                while case != Case::Quiet && !trips.is_finished() {
                    if case == Case::Reloading {
                        let start = Instant::now();
                        verifier.reload("reloaded");
                        seconds.0.push(start.elapsed().as_secs_f64());
                    }
                }
            });
            delays[at].add(meter.read(TRIPS_A_SECOND));
        }
        let milliseconds = 1e3 * seconds.quantile(0.5);
        println!("{CERTIFICATES} certificates, of which the box's signers have {named}");
        println!("{} reloads take {milliseconds:.0} ms at the median", seconds.0.len());
        println!("{:12}{}", "", Delays::HEADINGS);
        for (case, delays) in CASES.iter().zip(delays) {
            println!("{:12}{delays}", format!("{case:?}"));
        }
    }
}
