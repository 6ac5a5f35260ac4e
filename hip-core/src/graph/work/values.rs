//! Nodes that wait for and write words of memory.

use std::sync::Arc;

use hip_sys::{hipBatchMemOpNodeParams, hipStreamBatchMemOpParams};

use super::{Given, Lent};
use crate::ValueOp;
use crate::error::{Result, fail};

/// Waits and writes, done in order.
#[derive(Clone)]
pub struct MemOpsWork(Arc<Batch>);

struct Batch {
    operations: Vec<ValueOp>,
    given: Option<(Given<hipBatchMemOpNodeParams>, Vec<Given<hipStreamBatchMemOpParams>>)>,
}

impl MemOpsWork {
    /// Checks `operations` as [`Stream::apply`](crate::Stream::apply) does.
    pub fn new(operations: &[ValueOp]) -> Result<Self> {
        operations.iter().try_for_each(ValueOp::check)?;
        Ok(Self(Arc::new(Batch { operations: operations.to_vec(), given: None })))
    }

    /// Reads what `hipGraphAddBatchMemOpNode` takes.
    ///
    /// # Safety
    /// The list suits [`ValueOp::from_c`].
    pub unsafe fn from_c(params: &hipBatchMemOpNodeParams) -> Result<Self> {
        let &hipBatchMemOpNodeParams { ctx, count, paramArray: list, flags } = params;
        if ctx.is_null() || flags != 0 {
            fail!(InvalidValue, "a batch needs a context and no flags, not {ctx:p} and {flags:#x}");
        }
        // SAFETY: the caller's promise is the same.
        let operations = unsafe { ValueOp::from_c(list, count as usize) }?;
        operations.iter().try_for_each(ValueOp::check)?;
        // SAFETY: these are the items that were just read.
        let items = (0..operations.len()).map(|at| Given(unsafe { list.add(at).read_unaligned() }));
        let given = Some((Given(*params), items.collect()));
        Ok(Self(Arc::new(Batch { operations, given })))
    }

    /// Its operations.
    pub fn operations(&self) -> &[ValueOp] {
        &self.0.operations
    }

    pub(in crate::graph) fn lend(&self, lent: &mut Lent) -> Result<hipBatchMemOpNodeParams> {
        lent.operations.clear();
        let params = match &self.0.given {
            Some((params, items)) => {
                lent.operations.extend(items);
                params.0
            }
            None => {
                lent.operations.extend(self.operations().iter().map(|one| Given(one.to_c())));
                let ctx = crate::Device::current()?.context();
                let count = lent.operations.len() as u32;
                hipBatchMemOpNodeParams { ctx, count, ..Default::default() }
            }
        };
        Ok(hipBatchMemOpNodeParams { paramArray: lent.operations.as_mut_ptr().cast(), ..params })
    }
}
