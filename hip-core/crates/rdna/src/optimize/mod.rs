//! Takes a lifted kernel from what the hardware does to what the program means.
//!
//! A pass edits the function in place and says whether it changed anything; [`rebuild`] then runs
//! every node through the builder's identities. Blocks keep their ids until [`finish`].

pub mod bdd;
mod branches;
pub(crate) mod cfg;
mod demand;
mod lanes;
mod layout;
mod masks;
mod phis;
mod rebuild;
mod schedule;
mod view;

use rebuild::rebuild;
use view::View;

use crate::build::Builder;
use crate::ir::{BlockId, Function};
use crate::{Descriptor, Shape};

/// An instruction as it was lifted into one block. A function may be lifted many times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) offset: u32,
    pub(crate) block: BlockId,
}

type Pass = fn(&mut Function, &View) -> bool;

/// The passes that keep every value the same in every lane, cheapest first.
const EXACT: [Pass; 7] = [
    branches::fold,
    phis::remove_redundant,
    lanes::read_through_phis,
    masks::make_predicates,
    phis::join_halves,
    branches::use_uniformity,
    masks::unify,
];

/// Each round peels one level of nested loops. Stopping early costs speed only.
const MAX_ROUNDS: usize = 12;

/// Runs the passes until they find nothing more.
pub(crate) fn optimize(mut function: Function, descriptor: &Descriptor, shape: Shape) -> Function {
    let mut view = View::new(&mut function, shape);
    let mut run = |pass: Pass| {
        let changed = pass(&mut function, &view);
        if changed {
            view = View::new(&mut function, shape);
            function = rebuild(&function, &view, descriptor, Builder::default());
            view = View::new(&mut function, shape);
        }
        changed
    };
    for _ in 0..3 {
        for _ in 0..MAX_ROUNDS {
            if EXACT.into_iter().filter(|&pass| run(pass)).count() == 0 {
                break;
            }
        }
        if !run(demand::narrow) {
            break;
        }
    }
    view = View::new(&mut function, shape);
    rebuild(&function, &view, descriptor, Builder::expanding())
}

/// Puts each node of an optimised function in a block, and numbers both in order.
pub(crate) fn finish(mut function: Function, sites: &[Site], shape: Shape) -> Function {
    View::new(&mut function, shape);
    layout::split_edges(&mut function);
    let view = View::new(&mut function, shape);
    schedule::place(&mut function, &view, sites);
    layout::compact(function, sites)
}
