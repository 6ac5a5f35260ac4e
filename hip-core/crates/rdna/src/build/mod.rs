//! Makes IR nodes, simplifying each as it is made and sharing equal ones.
//!
//! Until the scheduler has run, pure nodes float: only phis and effects are in blocks, and the
//! parts of an effect count as pure.

mod division;
mod expr;
mod float;
mod integer;
mod logic;
mod rounding;

use std::cell::{Cell, Ref, RefCell, RefMut};

pub(crate) use division::unscaling;
pub(crate) use expr::Expr;
pub(crate) use rounding::Rounding;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::facts::possible_ones;
use crate::ir::{Args, Binary, Early, Float, Function, Input, Node, Op, Type, Value, eval};

/// How deep one simplification may set off others. It bounds the stack on long chains.
const MAX_DEPTH: u32 = 48;

/// A function under construction.
#[derive(Default)]
pub(crate) struct Builder {
    function: RefCell<Function>,
    /// What each request has given, simplified or not.
    made: RefCell<FxHashMap<(Op, Type, Args), Value>>,
    ones: RefCell<Vec<u64>>,
    depth: Cell<u32>,
    /// The instruction to which new nodes are credited.
    pub(crate) origin: Cell<u32>,
    /// Whether [`Early`] operations are replaced by what they mean.
    expands: bool,
}

impl Builder {
    /// A builder that makes no [`Early`] operation.
    pub(crate) fn expanding() -> Self {
        Self { expands: true, ..Self::default() }
    }

    pub(crate) fn function(&self) -> Ref<'_, Function> {
        self.function.borrow()
    }

    pub(crate) fn function_mut(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    pub(crate) fn finish(self) -> Function {
        self.function.into_inner()
    }

    pub(crate) fn expr(&self, value: Value) -> Expr<'_> {
        Expr { builder: self, value }
    }

    /// Adds a node as it is. A phi or an effect must then be put in its block.
    pub(crate) fn push(&self, op: Op, ty: Type, args: &[Expr<'_>]) -> Expr<'_> {
        let args = args.iter().map(|arg| arg.value).collect();
        let node = Node { op, args, ty, origin: self.origin.get() };
        let ones = match op {
            Op::Phi => ty.ones(),
            _ => possible_ones(&self.function(), &node, |arg| self.ones.borrow()[arg.index()]),
        };
        self.ones.borrow_mut().push(ones);
        self.expr(self.function_mut().push(node))
    }

    /// The value of a pure operation.
    pub(crate) fn make<'a>(&'a self, op: Op, ty: Type, args: &[Expr<'a>]) -> Expr<'a> {
        let mut args: SmallVec<[Expr<'a>; 4]> = args.into();
        if !matches!(op, Op::Select | Op::Early(Early::Merge)) {
            for arg in args.iter_mut().filter(|arg| arg.is_undefined()) {
                *arg = arg.like(0);
            }
        }
        if commutes(op) {
            // The order of a `Bool` operation's arguments is a hint: the guard comes first.
            let rank =
                |arg: Expr<'_>| (arg.constant().is_some(), (ty != Type::Bool).then_some(arg.value));
            if rank(args[0]) > rank(args[1]) {
                args.swap(0, 1);
            }
        }
        let key = (op, ty, args.iter().map(|arg| arg.value).collect());
        if let Some(&value) = self.made.borrow().get(&key) {
            return self.expr(value);
        }
        self.depth.set(self.depth.get() + 1);
        let result = self.simplify(op, ty, &args).unwrap_or_else(|| {
            let new = self.push(op, ty, &args);
            let is_zero = !args.is_empty() && new.ones() == 0;
            if is_zero { new.like(0) } else { new }
        });
        self.depth.set(self.depth.get() - 1);
        self.made.borrow_mut().insert(key, result.value);
        result
    }

    fn simplify<'a>(&'a self, op: Op, ty: Type, args: &[Expr<'a>]) -> Option<Expr<'a>> {
        if let (Op::Early(early), true) = (op, self.expands) {
            return Some(self.expand(early, ty, args));
        }
        if args.is_empty() || self.depth.get() > MAX_DEPTH {
            return None;
        }
        let bits = [0, 1, 2].map(|i| args.get(i).map_or(Some(0), |arg| arg.constant()));
        if let [Some(a), Some(b), Some(c)] = bits
            && let Some(bits) = eval::lane(op, ty, [a, b, c])
        {
            return Some(self.constant(ty, bits));
        }
        match op {
            Op::Unary(op) => integer::unary(op, args[0]),
            Op::Binary(op) => integer::binary(op, args[0], args[1]),
            Op::Compare(relation, number) => logic::compare(relation, number, args[0], args[1]),
            Op::Select if let Some(root) = float::recognise_sqrt(args[0], args[1], args[2]) => {
                Some(root)
            }
            Op::Select | Op::Early(Early::Merge) => logic::select(op, args[0], args[1], args[2]),
            Op::Early(Early::DivFixup) => division::recognise(args[0], args[1], args[2]),
            Op::Float(_) | Op::Convert { .. } => float::simplify(op, args[0]),
            _ => logic::lanes(op, args),
        }
    }

    fn expand<'a>(&'a self, op: Early, ty: Type, args: &[Expr<'a>]) -> Expr<'a> {
        match op {
            Early::Undefined => self.constant(ty, 0),
            Early::Merge => args[0].select(args[1], args[2]),
            Early::Class(number) => float::is_in_classes(args[0], number, args[1]),
            Early::DivScale => division::scale(args[0], args[1], args[2]).0,
            Early::DivScaleFlag => division::scale(args[0], args[1], args[2]).1,
            Early::DivFmas => division::fmas(args[0], args[1], args[2], args[3]),
            Early::DivFixup => division::fixup(args[0], args[1], args[2]),
        }
    }

    pub(crate) fn constant(&self, ty: Type, bits: u64) -> Expr<'_> {
        self.make(Op::Const(bits & ty.ones()), ty, &[])
    }

    pub(crate) fn word(&self, bits: u32) -> Expr<'_> {
        self.constant(Type::B32, bits.into())
    }

    pub(crate) fn boolean(&self, holds: bool) -> Expr<'_> {
        self.constant(Type::Bool, holds.into())
    }

    pub(crate) fn undefined(&self, ty: Type) -> Expr<'_> {
        self.make(Op::Early(Early::Undefined), ty, &[])
    }

    pub(crate) fn input(&self, input: Input) -> Expr<'_> {
        self.make(Op::Input(input), input.ty(), &[])
    }
}

/// Whether the first two arguments can trade places.
fn commutes(op: Op) -> bool {
    use Binary::{Add, And, MaxS, MaxU, MinS, MinU, Mul, MulHighS, MulHighU, Or, Xor};
    matches!(
        op,
        Op::Binary(Add | Mul | MulHighU | MulHighS | And | Or | Xor | MinU | MinS | MaxU | MaxS)
            | Op::Float(Float::Add | Float::Mul | Float::Fma)
            | Op::Compare(crate::ir::Relation::Equal, _)
    )
}
