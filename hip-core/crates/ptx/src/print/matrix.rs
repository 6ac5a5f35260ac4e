//! Products of matrices, on the tensor cores.

use rdna::ir::Value;
use rdna::ir::matrix::{Factors, operands};

use super::{Printer, Reg};

fn list(registers: impl IntoIterator<Item = Reg>) -> String {
    let names = Vec::from_iter(registers.into_iter().map(|register| register.to_string()));
    format!("{{{}}}", names.join(", "))
}

impl Printer<'_> {
    /// One instruction for each eight columns. The `matrix` pass has laid the operands out.
    pub(super) fn matrix(&mut self, value: Value, factors: Factors) {
        let types = match factors {
            Factors::F16 => "f32.f16.f16.f32".to_owned(),
            Factors::Bf16 => "f32.bf16.bf16.f32".to_owned(),
            Factors::Bytes { signed } => {
                let [a, b] = signed.map(|signed| if signed { "s8" } else { "u8" });
                format!("s32.{a}.{b}.s32")
            }
        };
        let args = Vec::from_iter(self.function[value].args.iter().map(|&arg| self.reg(arg)));
        let [a, b, addend] = operands(&args);
        for (half, words) in [[0, 1, 4, 5], [2, 3, 6, 7]].into_iter().enumerate() {
            let a = list(a.iter().copied());
            let b = list(b.iter().copied().skip(half).step_by(2));
            let c = list(words.map(|word| addend[word as usize]));
            let d = list(words.map(|word| self.reg(value).nth(word)));
            emit!(self, "mma.sync.aligned.m16n8k16.row.col.{types} {d}, {a}, {b}, {c}");
        }
    }
}
