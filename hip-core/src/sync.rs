//! What threads share, and the order of the locks.
//!
//! The files that `hip-core/models` checks take their locks and atomics from here, so that it can
//! compile them against its own.
//!
//! # Lock order
//!
//! A thread that holds a lock takes only those of later rows. Of one row it holds one at a time,
//! unless the row gives an order.
//!
//! | Locks | They guard |
//! | --- | --- |
//! | An executable's `state` | A graph's launch or update, from start to end |
//! | `OPEN`, then a graph's `body` | The captures, and the nodes that they add |
//! | A fat binary's or a library's `modules`, then a module's `entries` or `globals` | Loading and finding code |
//! | The watcher's `reader` | One round of reading the words that streams wait for |
//! | A staging pool | Its buffers, whose events it asks about |
//! | An event's `mark` | Its recording |
//! | The null stream's `lane`, then one other stream's | A submission |
//! | `WAITING` | The deferred releases. None is carried out under it. |
//! | `REGISTERED`, then `SPACE`; a pool's `state` | Who owns memory |
//! | A device's busy `lists`; a heap's `state`; `REGIONS`; the workers' `POOL`; the copying crew's `latest` | One list or map each |
//! | ROCr: `confined`, `homes`, a ring's `cursor`, `cooperative` and that ring's `cursor`, `barriers` | The queues |
//! | CUDA: a kernel's `narrowed`, `starts`, a batch's `exec`, `streams` | The queues |
//! | A handle's slot; a table's `free`; a mark's or a marker's fields; `spare_signals` | Nothing is called under these. |
//!
//! # Waiting
//!
//! A thread may sleep on a full queue under the locks down to that queue's, because all that is in a
//! queue can finish without the host. Nothing waits for a parked stream under a `lane`, and a
//! program's own code never runs under one.

pub(crate) use std::sync::atomic::{AtomicU32, AtomicU64};
pub(crate) use std::thread::yield_now;

pub(crate) use parking_lot::{Mutex, MutexGuard, RwLock};
