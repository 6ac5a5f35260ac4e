//! Atomic updates.

use rdna::ir::{Access, Atomic, Space, Type, Value};

use super::{Printer, Reg};

impl Printer<'_> {
    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let (to, data, guard) = (self.reg(value), self.arg(value, 2), self.guard(value));
        let (address, bits) = (self.address(value, access), to.ty.bits());
        let place =
            if access.space == Space::Lds { "relaxed.cta.shared" } else { "relaxed.sys.global" };
        self.clear(value, 1);
        let stem = match op {
            Atomic::Swap => {
                return emit!(self, "{guard}atom.{place}.exch.b{bits} {to}, {address}, {data}");
            }
            Atomic::CompareSwap => {
                let expected = self.arg(value, 3);
                return emit!(
                    self,
                    "{guard}atom.{place}.cas.b{bits} {to}, {address}, {expected}, {data}"
                );
            }
            Atomic::Add => "add.u",
            Atomic::And => "and.b",
            Atomic::Or => "or.b",
            Atomic::Xor => "xor.b",
            Atomic::MinU => "min.u",
            Atomic::MinS => "min.s",
            Atomic::MaxU => "max.u",
            Atomic::MaxS => "max.s",
            Atomic::Increment if bits == 32 => "inc.u",
            Atomic::Decrement if bits == 32 => "dec.u",
            Atomic::FloatAdd => "add.f",
            _ => {
                let (retry, done) = (self.label(), self.label());
                let (old, new, lost) = (self.temp(to.ty), self.temp(to.ty), self.temp(Type::Bool));
                if let Some(mask) = guard.0 {
                    emit!(self, "@!{mask} bra {done}");
                }
                emit!(self, "ld.{place}.b{bits} {to}, {address}");
                self.place(&retry);
                self.copy(old, to);
                self.update(value, op, new, old);
                emit!(self, "atom.{place}.cas.b{bits} {to}, {address}, {old}, {new}");
                emit!(self, "setp.ne.b{bits} {lost}, {to}, {old}");
                emit!(self, "@{lost} bra {retry}");
                return self.place(done);
            }
        };
        if self.needed[value.index()] {
            emit!(self, "{guard}atom.{place}.{stem}{bits} {to}, {address}, {data}");
        } else {
            emit!(self, "{guard}red.{place}.{stem}{bits} {address}, {data}");
        }
    }

    /// Computes what an atomic that PTX lacks stores.
    fn update(&mut self, value: Value, op: Atomic, new: Reg, old: Reg) {
        let (data, second) =
            (self.arg(value, 2), self.arg(value, 2 + usize::from(op.has_second())));
        let (bits, wraps) = (new.ty.bits(), self.temp(Type::Bool));
        match op {
            Atomic::FloatMin => emit!(self, "min.f{bits} {new}, {old}, {data}"),
            Atomic::FloatMax => emit!(self, "max.f{bits} {new}, {old}, {data}"),
            Atomic::ReverseSub => emit!(self, "sub.u{bits} {new}, {data}, {old}"),
            Atomic::FloatCompareSwap => {
                let equal = self.temp(Type::Bool);
                emit!(self, "setp.eq.f{bits} {equal}, {old}, {second}");
                emit!(self, "selp.b{bits} {new}, {data}, {old}, {equal}");
            }
            Atomic::MaskOr => {
                emit!(self, "not.b{bits} {new}, {data}");
                emit!(self, "and.b{bits} {new}, {new}, {old}");
                emit!(self, "or.b{bits} {new}, {new}, {second}");
            }
            Atomic::Wrap => {
                emit!(self, "sub.u{bits} {new}, {old}, {data}");
                emit!(self, "setp.lt.u{bits} {wraps}, {old}, {data}");
                emit!(self, "@{wraps} add.u{bits} {new}, {old}, {second}");
            }
            Atomic::SaturatingSub => {
                emit!(self, "min.u{bits} {new}, {old}, {data}");
                emit!(self, "sub.u{bits} {new}, {old}, {new}");
            }
            Atomic::Increment => {
                emit!(self, "add.u{bits} {new}, {old}, 1");
                emit!(self, "setp.ge.u{bits} {wraps}, {old}, {data}");
                emit!(self, "selp.b{bits} {new}, 0, {new}, {wraps}");
            }
            Atomic::Decrement => {
                // Zero wraps to the largest number, so the minimum covers both special cases.
                emit!(self, "sub.u{bits} {new}, {old}, 1");
                emit!(self, "min.u{bits} {new}, {new}, {data}");
            }
            _ => unreachable!("PTX has an instruction for {op:?}"),
        }
    }
}
