//! What a graph's lock guards. No change to one node or edge takes time in proportion to the rest.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::node::NodeHandle;
use super::user::Retained;
use super::work::Lent;
use super::{Graph, Work};
use crate::error::{Code, Error, Result, fail};

/// A node's number. It is never reused, and a copy of the graph has the same.
pub(super) type Id = u64;

/// An edge's place in the order in which they were added.
type Age = u64;

pub(super) struct Entry {
    pub(super) work: Work,
    /// Made when C first asks.
    pub(super) handle: Option<NodeHandle>,
    pub(super) lent: Option<Box<Lent>>,
}

impl Entry {
    fn new(work: Work) -> Self {
        Self { work, handle: None, lent: None }
    }
}

#[derive(Clone, Default)]
struct Edges {
    ages: FxHashMap<(Id, Id), Age>,
    /// The far end of each edge that enters a node.
    before: BTreeMap<(Id, Age), Id>,
    /// The far end of each edge that leaves a node.
    after: BTreeMap<(Id, Age), Id>,
    next: Age,
}

#[derive(Default)]
pub(super) struct Body {
    entries: BTreeMap<Id, Entry>,
    next: Id,
    edges: Edges,
    pub(super) objects: Retained,
}

fn removed(id: Id) -> Error {
    Error::new(Code::InvalidValue, format!("node {id} has been removed from its graph"))
}

fn ends(edges: &BTreeMap<(Id, Age), Id>, id: Id) -> impl Iterator<Item = Id> {
    edges.range((id, 0)..(id + 1, 0)).map(|(_, &end)| end)
}

impl Body {
    pub(super) fn next_id(&self) -> Id {
        self.next
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Id> {
        self.entries.keys().copied()
    }

    pub(super) fn works(&self) -> impl Iterator<Item = (Id, &Work)> {
        self.entries.iter().map(|(&id, entry)| (id, &entry.work))
    }

    pub(super) fn get(&self, id: Id) -> Result<&Entry> {
        self.entries.get(&id).ok_or_else(|| removed(id))
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Result<&mut Entry> {
        self.entries.get_mut(&id).ok_or_else(|| removed(id))
    }

    pub(super) fn insert(&mut self, work: Work) -> Id {
        self.entries.insert(self.next, Entry::new(work));
        self.next += 1;
        self.next - 1
    }

    /// Takes a node out, with its edges.
    pub(super) fn remove(&mut self, id: Id) -> Result<Entry> {
        let entering = self.before(id).map(|from| (from, id));
        let edges: Vec<_> = entering.chain(self.after(id).map(|to| (id, to))).collect();
        edges.into_iter().for_each(|(from, to)| self.unlink(from, to));
        self.entries.remove(&id).ok_or_else(|| removed(id))
    }

    pub(super) fn is_linked(&self, from: Id, to: Id) -> bool {
        self.edges.ages.contains_key(&(from, to))
    }

    /// Adds an edge that is not there yet.
    pub(super) fn link(&mut self, from: Id, to: Id) {
        let Edges { ages, before, after, next } = &mut self.edges;
        ages.insert((from, to), *next);
        before.insert((to, *next), from);
        after.insert((from, *next), to);
        *next += 1;
    }

    pub(super) fn unlink(&mut self, from: Id, to: Id) {
        if let Some(age) = self.edges.ages.remove(&(from, to)) {
            self.edges.before.remove(&(to, age));
            self.edges.after.remove(&(from, age));
        }
    }

    /// The nodes that `id` depends on.
    pub(super) fn before(&self, id: Id) -> impl Iterator<Item = Id> {
        ends(&self.edges.before, id)
    }

    /// The nodes that depend on `id`.
    pub(super) fn after(&self, id: Id) -> impl Iterator<Item = Id> {
        ends(&self.edges.after, id)
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (Id, Id)> {
        self.edges.after.iter().map(|(&(from, _), &to)| (from, to))
    }

    /// Every node, oldest first, but with whatever one depends on moved ahead of it.
    pub(super) fn order(&self) -> Result<Vec<Id>> {
        if self.edges().all(|(from, to)| from < to) {
            return Ok(self.ids().collect());
        }
        let (mut order, mut path) = (Vec::new(), Vec::new());
        // Holds false for the nodes on the path.
        let mut placed = FxHashMap::default();
        for start in self.ids() {
            if placed.contains_key(&start) {
                continue;
            }
            placed.insert(start, false);
            path.push((start, self.before(start)));
            while let Some((id, earlier)) = path.last_mut() {
                let Some(next) = earlier.next() else {
                    placed.insert(*id, true);
                    order.push(*id);
                    path.pop();
                    continue;
                };
                match placed.get(&next) {
                    Some(true) => {}
                    Some(false) => {
                        fail!(InvalidValue, "the edge from node {next} to node {id} is in a cycle")
                    }
                    None => {
                        placed.insert(next, false);
                        path.push((next, self.before(next)));
                    }
                }
            }
        }
        Ok(order)
    }

    /// A copy that has the same children, and no handles.
    pub(super) fn duplicate(&self) -> Self {
        let entries = self.entries.iter().map(|(&id, entry)| (id, Entry::new(entry.work.clone())));
        let (edges, objects) = (self.edges.clone(), self.objects.clone());
        Self { entries: entries.collect(), next: self.next, edges, objects }
    }

    pub(super) fn children(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.entries.values_mut().filter_map(|entry| match &mut entry.work {
            Work::Child(child) => Some(child),
            _ => None,
        })
    }

    /// Drops its nodes, but for their child graphs.
    pub(super) fn take_children(&mut self) -> impl Iterator<Item = Graph> + use<> {
        std::mem::take(&mut self.entries).into_values().filter_map(|entry| match entry.work {
            Work::Child(child) => Some(child),
            _ => None,
        })
    }
}
