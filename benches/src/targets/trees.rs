//! Setup, Prove and Verify on every hash path. Paths, trees and the baseline take turns.

use anyhow::Result;
use lomos_hash::{Kernel, Path};
use lomos_meter::{Aids, Case, Construction, Costs, Proofs, Samples, blocks};

use crate::baseline::Ecdsa;
use crate::{Figure, Unit};

const ROUNDS: usize = 21;
/// How the name of a figure for proving and verifying ends.
pub const ONLINE: &str = ", Prove + Verify";

fn name(case: Case) -> &'static str {
    match (case.construction, case.aids) {
        (Construction::TriLeaf16, _) => "Tri-leaf 16",
        (Construction::TriLeaf32, _) => "Tri-leaf 32",
        (Construction::Winternitz, _) => "Winternitz",
        (Construction::Fast, Aids::With) => "Fast",
        (Construction::Fast, Aids::Without) => "Fast, no remembered nodes",
        (Construction::Compact, Aids::With) => "Compact",
        (Construction::Compact, Aids::Without) => "Compact, no tables",
    }
}

/// How many times faster than ECDSA it should prove and verify.
fn target(case: Case, path: Path) -> Option<f64> {
    match (case.construction, case.aids) {
        (_, Aids::Without) => None,
        (Construction::TriLeaf16, _) => Some(25.0),
        (Construction::TriLeaf32, _) => Some(14.0),
        (Construction::Winternitz, _) => Some(13.0),
        (Construction::Fast, _) => Some(if path == Path::Avx512 { 25.0 } else { 18.0 }),
        (Construction::Compact, _) => Some(8.0),
    }
}

/// The samples of one hash path.
struct OnePath {
    kernel: Kernel,
    dependent: Samples,
    parallel: Samples,
    /// One for each case.
    costs: Vec<Costs>,
}

pub fn measure(ecdsa: &mut Ecdsa) -> Result<Vec<Figure>> {
    let fastest = Kernel::current();
    let usual = Construction::ALL.into_iter().map(Case::usual);
    let cases: Vec<Case> = usual.flat_map(|case| [Some(case), case.unaided()]).flatten().collect();
    let mut proofs = cases.iter().copied().map(Proofs::new).collect::<Result<Vec<_>>>()?;
    let unmeasured = |kernel| OnePath {
        kernel,
        dependent: Samples::default(),
        parallel: Samples::default(),
        costs: vec![Costs::default(); cases.len()],
    };
    let mut paths: Vec<_> = Kernel::available().map(unmeasured).collect();
    let mut baseline = Samples::default();
    for _ in 0..ROUNDS {
        for path in &mut paths {
            path.kernel.select();
            for (proofs, costs) in proofs.iter_mut().zip(&mut path.costs) {
                proofs.whole_tree(costs)?;
                path.dependent.push(blocks::dependent_ns());
                path.parallel.push(blocks::parallel_ns());
                ecdsa.sample(&mut baseline)?;
            }
        }
    }

    let baseline = baseline.median();
    let mut figures =
        vec![Figure { hash_path: "", ..Figure::time("ECDSA P-256, sign + verify", baseline) }];
    for path in &paths {
        path.kernel.select();
        figures.push(Figure::time("SHA-256 block, dependent", path.dependent.median()));
        figures.push(Figure::time("SHA-256 block, among many", path.parallel.median()));
        for (&case, costs) in cases.iter().zip(&path.costs) {
            figures.extend(path.figures(case, costs, baseline));
        }
    }
    fastest.select();
    Ok(figures)
}

impl OnePath {
    fn figures(&self, case: Case, costs: &Costs, baseline: f64) -> Vec<Figure> {
        let work = |operation| format!("{}, {operation}", name(case));
        let prove = costs.prove.median();
        let build = costs.build.median();
        let both = prove + costs.verify.median();
        let target = target(case, self.kernel.path());
        let faster = Unit::TimesFasterThanEcdsa;
        let mut figures = vec![Figure::new(
            name(case).to_owned() + ONLINE,
            both,
            baseline / both,
            faster,
            target,
        )];
        if case.aids == Aids::Without {
            return figures;
        }

        let limit = match case.construction {
            Construction::TriLeaf16 | Construction::TriLeaf32 => Some(4.0),
            Construction::Winternitz | Construction::Fast | Construction::Compact => None,
        };
        let blocks = prove / self.dependent.median();
        figures.push(Figure::new(work("Prove"), prove, blocks, Unit::DependentBlocks, limit));
        figures.push(match case.construction.setup_blocks(case.height) {
            Some(blocks) => {
                let ratio = build / (blocks * self.parallel.median());
                Figure::new(work("Setup"), build, ratio, Unit::TimesItsBlocks, Some(1.4))
            }
            None => Figure::time(work("Setup, for each slot"), build / case.capacity() as f64),
        });
        if case.construction == Construction::Compact {
            figures.push(Figure::time(work("the verifier's table"), costs.root.median()));
        }
        figures
    }
}
