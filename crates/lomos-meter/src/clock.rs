//! Taking and summarising times.

use std::hint::black_box;
use std::time::Instant;

/// Runs `work`, and returns its result and how many nanoseconds it took.
#[inline]
pub fn time<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed().as_nanos() as f64)
}

/// Repeated measurements of one thing. Every summary of none is zero.
#[derive(Clone, Debug, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    /// Adds a measurement.
    pub fn push(&mut self, value: f64) {
        self.0.push(value);
    }

    /// The least sample that at least this `share` (0 to 1) of the samples do not exceed.
    pub fn quantile(&self, share: f64) -> f64 {
        if self.0.is_empty() {
            return 0.0;
        }
        let rank = ((share * self.0.len() as f64).ceil() as usize).clamp(1, self.0.len());
        *self.0.clone().select_nth_unstable_by(rank - 1, f64::total_cmp).1
    }

    /// The middle sample, or the lower of the middle two.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The arithmetic mean.
    pub fn mean(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, value| sum + value) / self.0.len().max(1) as f64
    }
}

/// The processor's model as Linux names it, or else its architecture.
pub fn cpu_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_go_by_nearest_rank() {
        let samples = Samples((1..=200).rev().map(f64::from).collect());
        assert_eq!([0.0, 0.5, 0.99, 1.0].map(|q| samples.quantile(q)), [1.0, 100.0, 198.0, 200.0]);
        assert_eq!(samples.mean(), 100.5);
        assert_eq!((Samples::default().median(), Samples::default().mean()), (0.0, 0.0));
    }
}
