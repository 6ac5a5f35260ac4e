//! Writes straight-line code on words, for the passes that expand one operation into several.

use rdna::ir::{Float, Function, Op, Type, Value};

use crate::graph;

pub(crate) struct Builder<'a> {
    pub(crate) function: &'a mut Function,
    /// What it has made, which the caller puts in a block.
    pub(crate) body: Vec<Value>,
}

impl Builder<'_> {
    pub(crate) fn node(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = if matches!(op, Op::Compare(..)) { Type::Bool } else { Type::B32 };
        let value = graph::append(self.function, op, args, ty);
        self.body.push(value);
        value
    }

    pub(crate) fn float(&mut self, op: Float, args: &[Value]) -> Value {
        self.node(Op::Float(op), args)
    }

    /// An operation whose second argument is the constant `bits`.
    pub(crate) fn with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        let b = self.node(Op::Const(bits.into()), &[]);
        self.node(op, &[a, b])
    }
}
