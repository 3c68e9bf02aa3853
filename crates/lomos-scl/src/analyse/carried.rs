//! Which of one device's publications carry a piece of data.

use foldhash::HashMap;

use super::publications::Publication;
use crate::read::DataRef;

/// A tree of everything that a device publishes, a level for each step of a reference.
pub(super) struct Carried<'f> {
    edges: HashMap<(usize, &'f str), usize>,
    nodes: Vec<Node>,
}

/// Indices of publications, in rising order.
#[derive(Default)]
struct Node {
    /// Those with a member that is exactly this.
    here: Vec<usize>,
    /// Those with a member that is this or part of it.
    within: Vec<usize>,
}

impl<'f> Carried<'f> {
    pub fn new(publications: &[Publication<'f>]) -> Self {
        let mut tree = Self { edges: HashMap::default(), nodes: vec![Node::default()] };
        for (index, publication) in publications.iter().enumerate() {
            let note = |list: &mut Vec<usize>| {
                if list.last() != Some(&index) {
                    list.push(index);
                }
            };
            for (member, _) in &publication.data_set.members {
                let mut at = 0;
                for step in member.steps() {
                    at = *tree.edges.entry((at, step)).or_insert_with(|| {
                        tree.nodes.push(Node::default());
                        tree.nodes.len() - 1
                    });
                    note(&mut tree.nodes[at].within);
                }
                note(&mut tree.nodes[at].here);
            }
        }
        tree
    }

    /// Sorted lists of the publications that hold `data`, an object around it, or a part of it.
    pub fn holders(&self, data: &'f DataRef) -> Vec<&[usize]> {
        let mut at = 0;
        let mut lists = Vec::new();
        for step in data.steps() {
            let Some(&next) = self.edges.get(&(at, step)) else { return lists };
            at = next;
            lists.push(&self.nodes[at].here[..]);
        }
        lists.push(&self.nodes[at].within);
        lists
    }
}
