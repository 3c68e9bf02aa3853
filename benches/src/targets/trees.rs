//! Setup, Prove and Verify on every hash path. Paths, trees and the baseline take turns.

use anyhow::Result;
use lomos_hash::Kernel;
use lomos_meter::{Case, Construction, Costs, Proofs, Samples, blocks};

use crate::baseline::Ecdsa;
use crate::{Figure, Unit};

const ROUNDS: usize = 21;

/// A name, a case, and how many times faster than ECDSA it should be.
const WORK: [(&str, Case, f64); 3] = [
    (
        "Tri-leaf 16",
        Case { construction: Construction::TriLeaf16, height: 12, message_bits: 32 },
        25.0,
    ),
    (
        "Tri-leaf 32",
        Case { construction: Construction::TriLeaf32, height: 12, message_bits: 32 },
        14.0,
    ),
    (
        "Winternitz",
        Case { construction: Construction::Winternitz, height: 9, message_bits: 1008 },
        13.0,
    ),
];

#[derive(Default)]
struct OnePath {
    dependent: Samples,
    parallel: Samples,
    costs: [Costs; 3],
}

pub fn measure(ecdsa: &mut Ecdsa) -> Result<Vec<Figure>> {
    let fastest = Kernel::current();
    let mut proofs = WORK.iter().map(|work| Proofs::new(work.1)).collect::<Result<Vec<_>>>()?;
    let mut paths: Vec<_> =
        Kernel::available().map(|kernel| (kernel, OnePath::default())).collect();
    let mut baseline = Samples::default();
    for _ in 0..ROUNDS {
        for (kernel, path) in &mut paths {
            kernel.select();
            for (proofs, costs) in proofs.iter_mut().zip(&mut path.costs) {
                proofs.whole_tree(costs)?;
                path.dependent.push(blocks::dependent_ns());
                path.parallel.push(blocks::parallel_ns());
                ecdsa.sample(&mut baseline)?;
            }
        }
    }

    let baseline = baseline.median();
    let mut figures = Vec::new();
    for (kernel, path) in &paths {
        kernel.select();
        let dependent = path.dependent.median();
        let parallel = path.parallel.median();
        figures.push(Figure::time("SHA-256 block, dependent", dependent));
        figures.push(Figure::time("SHA-256 block, among many", parallel));
        for ((name, case, target), costs) in WORK.iter().zip(&path.costs) {
            let prove = costs.prove.median();
            let build = costs.build.median();
            let both = prove + costs.verify.median();
            let ideal = parallel * case.construction.setup_blocks(case.height);
            let blocks = match case.construction {
                Construction::TriLeaf16 | Construction::TriLeaf32 => Some(4.0),
                Construction::Winternitz => None,
            };
            let figure = |operation, ns, ratio, unit, target| {
                Figure::new(format!("{name}, {operation}"), ns, ratio, unit, target)
            };
            figures.extend([
                figure(
                    "Prove + Verify",
                    both,
                    baseline / both,
                    Unit::TimesFasterThanEcdsa,
                    Some(*target),
                ),
                figure("Prove", prove, prove / dependent, Unit::DependentBlocks, blocks),
                figure("Setup", build, build / ideal, Unit::TimesItsBlocks, Some(1.4)),
            ]);
        }
    }
    fastest.select();
    figures.insert(
        0,
        Figure { hash_path: "", ..Figure::time("ECDSA P-256, sign + verify", baseline) },
    );
    Ok(figures)
}
