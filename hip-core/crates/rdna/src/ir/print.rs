//! The IR as text, for people and for tests.

use std::fmt::{self, Display, Formatter};

use super::matrix::Factors;
use super::{BlockId, Function, Node, Op, Terminator, Type, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Display for BlockId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "block{}", self.0)
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, access) = match self {
            Op::Const(bits) => return write!(f, "{bits:#x}"),
            Op::Input(input) => return write!(f, "{input:?}"),
            Op::Unary(op) => return write!(f, "{op:?}"),
            Op::Binary(op) => return write!(f, "{op:?}"),
            Op::Early(op) => return write!(f, "{op:?}"),
            Op::Float(op) => return write!(f, "Float{op:?}"),
            Op::Compare(relation, number) => return write!(f, "{relation:?}.{number:?}"),
            Op::Convert { from, to } => return write!(f, "{from:?}To{to:?}"),
            Op::Image(image) => {
                let texels = if image.unnormalized { ".Unnormalized" } else { "" };
                return write!(f, "Image{:?}.{:?}{texels}", image.action, image.dimension);
            }
            Op::Matrix(Factors::Bytes { signed }) => {
                let [a, b] = signed.map(|signed| if signed { "I8" } else { "U8" });
                return write!(f, "Matrix.{a}.{b}");
            }
            Op::Matrix(factors) => return write!(f, "Matrix.{factors:?}"),
            Op::Load(access) => ("Load".to_owned(), access),
            Op::Store(access) => ("Store".to_owned(), access),
            Op::Atomic(op, access) => (format!("Atomic{op:?}"), access),
            other => return write!(f, "{other:?}"),
        };
        let coherent = if access.coherent { ".Coherent" } else { "" };
        write!(f, "{name}.{:?}.{:?}{coherent}[{:+}]", access.space, access.width, access.offset)
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jump(target) => write!(f, "Jump {target}"),
            Self::Branch { condition, any, none } => {
                write!(f, "Branch {condition} any {any} none {none}")
            }
            Self::Switch { key, cases, default } => {
                write!(f, "Switch {key}")?;
                cases.iter().try_for_each(|(key, target)| write!(f, " {key:#x}:{target}"))?;
                write!(f, " else {default}")
            }
            Self::Return => write!(f, "Return"),
            Self::Trap { cause, origin } => write!(f, "Trap {cause:?} at {origin:#x}"),
        }
    }
}

impl Function {
    /// Writes a node's line, with constants and inputs in place of their names.
    fn print_node(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let Node { op, args, ty, .. } = &self[value];
        match ty {
            Type::Unit => write!(f, "  {op}")?,
            _ => write!(f, "  {value}: {ty:?} = {op}")?,
        }
        for &arg in args {
            match self[arg].op {
                leaf @ (Op::Const(_) | Op::Input(_)) => write!(f, " {leaf}")?,
                _ => write!(f, " {arg}")?,
            }
        }
        writeln!(f)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for id in self.block_ids() {
            let block = &self[id];
            write!(f, "{id}:")?;
            block.predecessors.iter().try_for_each(|from| write!(f, " <{from}"))?;
            writeln!(f)?;
            for &value in block.phis.iter().chain(&block.body) {
                if !matches!(self[value].op, Op::Const(_) | Op::Input(_)) {
                    self.print_node(f, value)?;
                }
            }
            writeln!(f, "  {}", block.terminator)?;
        }
        Ok(())
    }
}
