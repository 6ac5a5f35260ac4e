//! Graphs as data: edits, order, size and depth.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hip_core::*;
use proptest::prelude::*;

use crate::support::{seeded, stream};

/// So many that anything quadratic would not end.
const LARGE: usize = 100_000;

/// Runs `test` on a stack that recursion over the nodes would overflow.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

fn empties(graph: &Graph, count: usize) -> Vec<Node> {
    (0..count).map(|_| graph.add(Work::Empty, &[]).unwrap()).collect()
}

/// Builds, copies, orders and takes apart a graph with these edges between its nodes.
fn exercise(edges: impl Iterator<Item = (usize, usize)> + Send + 'static) {
    on_a_small_stack(|| {
        let graph = Graph::new();
        let nodes = empties(&graph, LARGE);
        let edges: Vec<_> = edges.map(|(a, b)| (nodes[a].clone(), nodes[b].clone())).collect();
        graph.connect(&edges).unwrap();
        let items = graph.duplicate().unwrap().snapshot().unwrap().items;
        assert_eq!(items.len(), LARGE);
        assert_eq!(items.iter().map(|item| item.after.len()).sum::<usize>(), edges.len());
        assert!(items.iter().zip(0..).all(|(item, at)| item.after.iter().all(|&early| early < at)));
        nodes[1..].iter().for_each(|node| node.remove().unwrap());
        assert_eq!((graph.nodes(), graph.edges()), (nodes[..1].to_vec(), vec![]));
    });
}

#[test]
fn a_long_chain_that_runs_from_new_to_old_is_ordered() {
    exercise((1..LARGE).map(|node| (node, node - 1)));
}

#[test]
fn a_wide_fan_is_taken_apart_node_by_node() {
    exercise((1..LARGE).map(|node| (0, node)));
}

#[test]
fn a_large_scattered_graph_is_ordered() {
    // A tree, numbered by a permutation.
    let place = |node: usize| node * 7919 % LARGE;
    exercise(
        (1..LARGE).map(move |node| (place(((node * 2_654_435_761) >> 7) % node), place(node))),
    );
}

#[test]
fn deeply_nested_children_are_copied_run_and_dropped() {
    on_a_small_stack(|| {
        let (outer, calls) = (Graph::new(), Arc::new(AtomicU32::new(0)));
        let nest = |graph: Graph, _| {
            let node = graph.add(Work::Child(Graph::new()), &[]).unwrap();
            node.work().unwrap().as_child().unwrap().clone()
        };
        let counter = calls.clone();
        let count = HostWork::new(move || _ = counter.fetch_add(1, Ordering::Relaxed));
        (0..10_000).fold(outer.clone(), nest).add(count, &[]).unwrap();
        let stream = stream();
        // SAFETY: the graph uses no memory.
        unsafe { Work::Child(outer.duplicate().unwrap()).run(&stream) }.unwrap();
        stream.synchronize().unwrap();
        assert_eq!(calls.load(Ordering::Relaxed), 1);
    });
}

#[test]
fn a_replaced_function_is_dropped_outside_the_lock() {
    struct Adds(Graph);
    impl Drop for Adds {
        fn drop(&mut self) {
            empties(&self.0, 1);
        }
    }
    let graph = Graph::new();
    let work = || {
        let adds = Adds(graph.clone());
        HostWork::new(move || _ = &adds)
    };
    let node = graph.add(work(), &[]).unwrap();
    node.set_work(work()).unwrap();
    node.remove().unwrap();
    assert!(graph.add(work(), std::slice::from_ref(&node)).is_err());
    assert!(node.set_work(work()).is_err());
    assert_eq!(graph.nodes().len(), 4);
}

/// Whether the nodes cannot all be peeled off from the roots.
fn has_cycle(mut edges: Vec<(usize, usize)>) -> bool {
    let is_root = |edges: &[(usize, usize)], node| edges.iter().all(|edge| edge.1 != node);
    while let Some(index) = edges.iter().position(|edge| is_root(&edges, edge.0)) {
        edges.remove(index);
    }
    !edges.is_empty()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn edits_agree_with_a_list_of_edges(
        edits in prop::collection::vec((0..12, 0..7usize, 0..7usize), 0..40),
    ) {
        let graph = Graph::new();
        let nodes = empties(&graph, 7);
        let number: HashMap<Node, usize> = nodes.iter().cloned().zip(0..).collect();
        let (mut live, mut edges) = ([true; 7], Vec::new());
        for (edit, from, to) in edits {
            let edge = [(nodes[from].clone(), nodes[to].clone())];
            let exists = edges.contains(&(from, to));
            if edit == 0 {
                prop_assert_eq!(nodes[from].remove().is_ok(), std::mem::take(&mut live[from]));
                edges.retain(|&(a, b)| a != from && b != from);
            } else if edit < 5 {
                prop_assert_eq!(graph.disconnect(&edge).is_ok(), exists);
                edges.retain(|&other| other != (from, to));
            } else {
                let is_new = !exists && from != to && live[from] && live[to];
                prop_assert_eq!(graph.connect(&edge).is_ok(), is_new);
                edges.extend(is_new.then_some((from, to)));
            }
            let snapshot = graph.snapshot();
            prop_assert_eq!(snapshot.is_err(), has_cycle(edges.clone()));
            let items = snapshot.map_or(Vec::new(), |snapshot| snapshot.items);
            for (index, item) in items.iter().enumerate() {
                let after = item.after.iter().map(|&early| number[&items[..index][early].node]);
                let entering = edges.iter().filter(|edge| edge.1 == number[&item.node]);
                prop_assert!(after.eq(entering.map(|edge| edge.0)));
            }
        }
        edges.sort_by_key(|edge| edge.0);
        prop_assert!(graph.edges().iter().map(|(a, b)| (number[a], number[b])).eq(edges));
    }
}
