//! Steps that steer, pause or end a wave.

use std::sync::atomic::{Ordering, fence};

use rdna::ir;

use super::isa::Isa;
use super::operand::{List, Scalar, ScalarOut, Target};
use super::{Context, FaultKind, Flow, Step, Stop};
use crate::clock;

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident($operands:pat_param => $type:ty) $body:block)*) => {$(
        $(#[$doc])*
        pub(in crate::exec) struct $name;

        impl Step for $name {
            type Operands = $type;

            #[inline(always)]
            fn run(_: impl Isa, $operands: $type, _: &mut Context) -> Flow $body
        }
    )*};
}
pub(super) use steps;

steps! {
    Jump(target => Target) {
        Flow::Jump(target)
    }

    /// Jumps to the case with the key, or else to the default.
    Switch((Scalar(key), default, mut cases) => (Scalar<u32>, Target, List<(u32, Target)>)) {
        Flow::Jump(cases.find(|case| case.0 == key).map_or(default, |case| case.1))
    }

    End(() => ()) {
        Flow::Stop(Stop::End)
    }

    Abort(origin => u32) {
        Flow::fault(FaultKind::Trap(ir::Trap::Abort), origin, 0)
    }

    WildJump(origin => u32) {
        Flow::fault(FaultKind::Trap(ir::Trap::WildJump), origin, 0)
    }

    Barrier(() => ()) {
        Flow::Stop(Stop::Barrier)
    }

    Sleep(() => ()) {
        Flow::Stop(Stop::Sleep)
    }

    Interrupt(Scalar(payload) => Scalar<u32>) {
        Flow::Stop(Stop::Interrupt(payload))
    }

    /// Keeps later loads behind earlier stores. The host keeps every other order by itself.
    Fence(() => ()) {
        fence(Ordering::SeqCst);
        Flow::Next
    }

    /// Reads a clock with this many nanoseconds to a tick.
    Clock((period, out) => (u32, ScalarOut)) {
        out.set(clock::now() / u64::from(period));
        Flow::Next
    }
}
