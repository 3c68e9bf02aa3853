//! Numbers as people read them.

/// Three significant digits, or a whole number in groups of three from 100 up.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..0.0995 => format!("{value:.3}"),
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => whole(value),
    }
}

/// "1,538,500".
pub fn whole(value: f64) -> String {
    let mut text = format!("{value:.0}");
    let digits = text.trim_start_matches('-').len();
    for group in 1..=(digits - 1) / 3 {
        text.insert(text.len() + 1 - 4 * group, ',');
    }
    text
}

/// A time in nanoseconds, in the unit that suits it.
pub fn duration(ns: f64) -> String {
    match ns {
        ..999.5 => format!("{ns:.0} ns"),
        ..999.5e3 => format!("{} µs", number(ns / 1e3)),
        ..999.5e6 => format!("{} ms", number(ns / 1e6)),
        _ => format!("{} s", number(ns / 1e9)),
    }
}

/// Text that stays text in HTML and SVG.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_group_by_thousands() {
        let wholes = ["0", "999", "1,000", "-123,456", "1,538,500"];
        assert_eq!([0.0, 999.0, 1000.0, -123456.0, 1538500.0].map(whole), wholes);
        let times = ["999 ns", "1.00 µs", "12.3 µs", "1.00 ms", "2.50 s"];
        assert_eq!([999.0, 999.6, 12340.0, 999_700.0, 2.5e9].map(duration), times);
    }
}
