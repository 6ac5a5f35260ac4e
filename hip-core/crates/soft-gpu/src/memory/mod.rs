//! Memory: what is allocated, and what each device may reach.

mod page_table;

pub(crate) use page_table::{PageTable, Span, View};
