//! What a graph keeps alive, and which host memory each launch must borrow.

use std::collections::BTreeMap;

use bytemuck::Pod;

use crate::memory::{Users, WeakUsers};
use crate::{Memory, Result};

/// [`Memory`] that a graph can keep alive: every kind but slices, arrays, vectors and
/// [`Pooled`](crate::Pooled) buffers.
///
/// ```compile_fail,E0277
/// # let stream = hip::Device::open(0)?.stream()?;
/// let mut buffer = stream.zeros::<u32>(2)?;
/// stream.device().capture(|capture| capture.copy(&mut buffer, &vec![1, 2]))?;
/// # Ok::<(), hip::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a graph cannot keep `{Self}` as memory that holds `{T}`",
    note = "use a `Buffer` for a `Pooled`, and a `Pinned` or a `Managed` for the host's memory"
)]
pub trait Capturable<T: Pod>: Memory<T> + Keep {}

#[diagnostic::do_not_recommend]
impl<T: Pod, M: Memory<T> + Keep> Capturable<T> for M {}

/// A share in something, which lives until every share is dropped.
pub(crate) type Owner = Box<dyn Send + Sync>;

/// The private half of [`Capturable`].
pub trait Keep {
    /// Keeps its addresses valid.
    fn keep(&self) -> Owner;
}

/// All that one capture has used.
#[derive(Default)]
pub(super) struct Kept {
    owners: Vec<Owner>,
    /// By [`Users::id`].
    host: BTreeMap<usize, HostUse>,
}

struct HostUse {
    users: WeakUsers,
    type_name: &'static str,
    is_written: bool,
}

impl Kept {
    pub(super) fn own(&mut self, owner: Owner) {
        self.owners.push(owner);
    }

    /// Notes a use of the pinned or managed memory that has these `users`.
    pub(super) fn share(&mut self, users: &Users, type_name: &'static str, is_written: bool) {
        let first = || HostUse { users: users.downgrade(), type_name, is_written };
        self.host.entry(users.id()).or_insert_with(first).is_written |= is_written;
    }

    /// Checks that the host can reach none of the memory but what is `lent`, which says of each
    /// whether it may be written.
    pub(super) fn check_lent(&self, lent: &[(&Users, bool)]) -> Result<()> {
        for (&id, used) in &self.host {
            let suffices = |&(users, may_write): &(&Users, bool)| {
                users.id() == id && (may_write || !used.is_written)
            };
            if !lent.iter().any(suffices) && !used.users.is_gone() {
                let (verb, borrow) =
                    if used.is_written { ("writes", "&mut") } else { ("reads", "&") };
                let name = used.type_name;
                fail!(InvalidValue, "the graph {verb} a `{name}` that is not passed as `{borrow}`");
            }
        }
        Ok(())
    }
}
