//! Line and bar charts as plain SVG.

use crate::units::escape;

/// Told apart also by colour-blind readers; past eight, lines are dashed.
pub const COLOURS: [&str; 8] =
    ["#0072b2", "#56b4e9", "#009e73", "#d55e00", "#e69f00", "#cc79a7", "#444444", "#8c6d31"];

/// How values become positions.
#[derive(Clone, Copy)]
pub enum Scale {
    /// From 0 to 100.
    Percent,
    /// Logarithmic, marked at powers of this base.
    Log(f64),
}

/// One side of a chart.
#[derive(Clone, Copy)]
pub struct Axis<'a> {
    /// What it measures.
    pub title: &'a str,
    /// Its scale.
    pub scale: Scale,
    /// The text at a mark.
    pub label: fn(f64) -> String,
}

/// An axis fitted to some values and laid between two coordinates.
struct Fitted {
    scale: Scale,
    marks: Vec<f64>,
    ends: [f64; 2],
}

impl Fitted {
    fn new(scale: Scale, values: impl Iterator<Item = f64>, ends: [f64; 2]) -> Self {
        let marks = match scale {
            Scale::Percent => vec![0.0, 25.0, 50.0, 75.0, 100.0],
            Scale::Log(base) => {
                let logs: Vec<f64> = values.filter(|v| *v > 0.0).map(|v| v.log(base)).collect();
                let low = (logs.iter().copied().reduce(f64::min).unwrap_or(0.0) + 1e-9).floor();
                let high = (logs.iter().copied().fold(low + 1.0, f64::max) - 1e-9).ceil();
                (low as i32..=high as i32).map(|power| base.powi(power)).collect()
            }
        };
        Self { scale, marks, ends }
    }

    fn at(&self, value: f64) -> f64 {
        let low = self.marks[0];
        let high = self.marks[self.marks.len() - 1];
        let share = match self.scale {
            Scale::Percent => value / high,
            Scale::Log(_) => (value.max(low) / low).ln() / (high / low).ln(),
        };
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }
}

struct Svg(String);

impl Svg {
    fn new(title: &str, width: f64, height: f64) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
             font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\"><title>{}</title>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
            escape(title)
        ))
    }

    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str) {
        let text = escape(text);
        self.0 +=
            &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n");
    }

    fn line(&mut self, points: &[[f64; 2]], colour: &str, width: f64, dashed: bool) {
        let points: Vec<String> = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
        let dashes = if dashed { " stroke-dasharray=\"6 4\"" } else { "" };
        self.0 += &format!(
            "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"{dashes}/>\n",
            points.join(" ")
        );
    }

    /// Grid lines from `top` to `bottom`, with labels and the title below.
    fn x_axis(&mut self, axis: Axis<'_>, x: &Fitted, top: f64, bottom: f64) {
        for &mark in &x.marks {
            self.line(&[[x.at(mark), top], [x.at(mark), bottom]], "#e2e2e2", 1.0, false);
            self.text([x.at(mark), bottom + 16.0], "middle", &(axis.label)(mark));
        }
        self.text([(x.ends[0] + x.ends[1]) / 2.0, bottom + 34.0], "middle", axis.title);
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// A named line.
pub struct Series {
    /// Its entry in the legend.
    pub name: String,
    /// Picks its colour and dashes.
    pub style: usize,
    /// Its points, in order.
    pub points: Vec<[f64; 2]>,
}

/// Lines over two axes, with a legend below.
pub fn lines(title: &str, [across, up]: [Axis<'_>; 2], series: &[Series]) -> String {
    let points = || series.iter().flat_map(|series| &series.points);
    let x = Fitted::new(across.scale, points().map(|point| point[0]), [78.0, 530.0]);
    let y = Fitted::new(up.scale, points().map(|point| point[1]), [290.0, 30.0]);
    let mut svg = Svg::new(title, 560.0, 340.0 + 17.0 * series.len().div_ceil(2) as f64);
    svg.x_axis(across, &x, y.ends[1], y.ends[0]);
    svg.text([4.0, 14.0], "start", up.title);
    for &mark in &y.marks {
        svg.line(&x.ends.map(|end| [end, y.at(mark)]), "#e2e2e2", 1.0, false);
        svg.text([x.ends[0] - 6.0, y.at(mark) + 4.0], "end", &(up.label)(mark));
    }
    for (number, series) in series.iter().enumerate() {
        let colour = COLOURS[series.style % 8];
        let dashed = series.style >= 8;
        let points: Vec<_> = series.points.iter().map(|&[a, b]| [x.at(a), y.at(b)]).collect();
        svg.line(&points, colour, 2.0, dashed);
        let left = 10.0 + 275.0 * (number % 2) as f64;
        let row = 344.0 + 17.0 * (number / 2) as f64;
        svg.line(&[[left, row - 4.0], [left + 22.0, row - 4.0]], colour, 3.0, dashed);
        svg.text([left + 28.0, row], "start", &series.name);
    }
    svg.finish()
}

/// One row of a bar chart.
pub struct Bar {
    /// The text at its left.
    pub name: String,
    /// Its length.
    pub value: f64,
    /// The text at its end.
    pub label: String,
    /// Picks its colour.
    pub style: usize,
    /// A value to mark across the row.
    pub limit: Option<f64>,
}

/// Horizontal bars.
pub fn bars(title: &str, axis: Axis<'_>, bars: &[Bar]) -> String {
    const ROW: f64 = 19.0;
    // Starting below the least value keeps its bar visible.
    let values =
        bars.iter().flat_map(|bar| [bar.value / 1.5, bar.value].into_iter().chain(bar.limit));
    let x = Fitted::new(axis.scale, values, [300.0, 820.0]);
    let bottom = 10.0 + ROW * bars.len() as f64;
    let mut svg = Svg::new(title, 900.0, bottom + 44.0);
    svg.x_axis(axis, &x, 10.0, bottom);
    for (number, bar) in bars.iter().enumerate() {
        let middle = 10.0 + ROW * (number as f64 + 0.5);
        let end = x.at(bar.value);
        svg.text([x.ends[0] - 8.0, middle + 4.0], "end", &bar.name);
        svg.line(&[[x.ends[0], middle], [end, middle]], COLOURS[bar.style % 8], 13.0, false);
        let limit = bar.limit.map(|limit| x.at(limit));
        if let Some(at) = limit {
            svg.line(&[[at, middle - ROW / 2.0], [at, middle + ROW / 2.0]], "#000", 1.5, false);
        }
        // A label that the mark would cross goes beyond the mark.
        let start = limit.filter(|at| (end..end + 55.0).contains(at)).unwrap_or(end);
        svg.text([start + 5.0, middle + 4.0], "start", &bar.label);
    }
    svg.finish()
}
