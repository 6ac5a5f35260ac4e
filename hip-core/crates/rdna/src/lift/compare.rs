//! Vector comparisons.

use super::scalar::compare_integers;
use super::vector::{Output, Valu};
use crate::build::Expr;
use crate::decode::{Format, Kind};
use crate::ir::{Early, Number, Op, Relation, Type};

/// A float comparison by its name in a mnemonic.
fn compare_reals<'a>(name: &str, a: Expr<'a>, b: Expr<'a>) -> Option<Expr<'a>> {
    Some(match name {
        "eq" => a.relates(Relation::Equal, b),
        "lt" => a.relates(Relation::Less, b),
        "le" => a.relates(Relation::LessOrEqual, b),
        "gt" => b.relates(Relation::Less, a),
        "ge" => b.relates(Relation::LessOrEqual, a),
        "lg" => a.relates(Relation::Less, b) | b.relates(Relation::Less, a),
        "u" => a.relates(Relation::Unordered, b),
        "o" => !a.relates(Relation::Unordered, b),
        "f" | "t" => a.builder.boolean(name == "t"),
        _ => !compare_reals(name.strip_prefix('n')?, a, b)?,
    })
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn comparison(&self) -> Option<Output<'a>> {
        let name = self.stem.strip_prefix("cmp_").or(self.stem.strip_prefix("cmpx_"))?;
        let format = self.source;
        let holds = if name == "class" {
            let is_half = format.bits == 16;
            let number = if is_half { Number::F16 } else { format.number() };
            let classes = self.bits(1, if is_half { Format::B16 } else { Format::B32 });
            let args = [self.signed_bits(0, format), classes];
            self.lifter.builder.make(Op::Early(Early::Class(number)), Type::Bool, &args)
        } else if format.kind == Kind::Float {
            compare_reals(name, self.real(0), self.real(1))?
        } else {
            compare_integers(name, self.bits(0, format), self.bits(1, format), format.is_signed())?
        };
        self.write_mask(holds);
        Some(Output::Written)
    }
}
