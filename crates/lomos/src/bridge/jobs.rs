//! The slow work of the publisher and the subscriber, on three threads so that none queues behind a
//! kind that is less urgent.

use anyhow::Result;
use getrandom::SysRng;
use lomos_stream::{Class, PublisherJob, SubscriberJob};

use super::courtesy::Courtesy;
use super::worker::Worker;

/// More than the publisher and the subscriber ever have out at once.
const MAX_JOBS: usize = 16;
/// How many SHA-256 blocks a build hashes in one step. Fewer would leave vector lanes empty.
const STEP_BLOCKS: usize = 10_000;

pub(super) enum Job {
    Publisher(PublisherJob),
    Subscriber(SubscriberJob),
}

pub(super) struct Workers {
    /// Checks and answers.
    signatures: Worker<Job>,
    trip_builds: Worker<Job>,
    /// Builds for samples, wipes, and the tables of subscribed streams.
    builds: Worker<Job>,
}

impl Workers {
    pub(super) fn start(finished: impl Fn(Job) + Clone + Send + 'static) -> Result<Self> {
        let start = |name, niceness| {
            let finished = finished.clone();
            Worker::start_with_niceness(name, niceness, MAX_JOBS, move |mut job| {
                match &mut job {
                    Job::Publisher(job) => {
                        let mut courtesy = Courtesy::new();
                        while !job.step(STEP_BLOCKS, &mut SysRng) {
                            courtesy.offer_cpu();
                        }
                    }
                    Job::Subscriber(job) => job.run(),
                }
                finished(job);
            })
        };
        // On a busy CPU, a signature that a trip may wait for goes well ahead. Trees for trips go
        // only a little ahead: hundreds are renewed at once, which must not leave samples without any.
        Ok(Self {
            signatures: start("signatures", -10)?,
            trip_builds: start("trip-builds", -2)?,
            builds: start("builds", 0)?,
        })
    }

    pub(super) fn offer(&self, job: Job) {
        let worker = match &job {
            Job::Publisher(job) if job.class() == Class::Trip => &self.trip_builds,
            Job::Publisher(job) if job.is_build() => &self.builds,
            Job::Subscriber(job) if job.is_build() => &self.builds,
            _ => &self.signatures,
        };
        worker.offer(job);
    }
}
