//! The instructions of the local data share.

use super::Lifter;
use super::memory::{Place, atomic_of, width_of};
use crate::build::Expr;
use crate::decode::operand::M0;
use crate::decode::{Lds, Opcode};
use crate::ir::{Atomic, Op, Space, Type, Unary};

impl<'a> Lifter<'a> {
    pub(super) fn lds(&self, opcode: &Opcode, fields: &Lds) {
        let has = |part| opcode.stem.contains(part);
        if fields.gds || has("gws") || has("ordered") {
            self.refuse("it needs the global data share, of which HIP gives a kernel none");
        } else if has("gs_reg") {
            self.refuse("it is for graphics");
        } else if has("bvh") {
            self.refuse("it is for ray tracing");
        } else if ["append", "consume"].contains(&opcode.stem.as_str()) {
            self.count_lanes(opcode.stem == "append", fields);
        } else if opcode.stem != "nop" {
            let lifted =
                self.crossbar(&opcode.stem, fields).or_else(|| self.lds_access(opcode, fields));
            lifted.unwrap_or_else(|| self.unimplemented());
        }
    }

    /// Moves a counter up or down by the number of active lanes, which all get its old value.
    fn count_lanes(&self, up: bool, fields: &Lds) {
        // One update serves both halves of a wave of 64.
        if self.first_lane() != 0 {
            return;
        }
        let lanes = self.in_either_half(|| self.exec());
        let (count, upper) = self.each_half(|| self.exec().ballot().unary(Unary::CountOnes));
        let (active, count) = (lanes.ballot(), upper.map_or(count, |upper| count + upper));
        let place = Place {
            space: Space::Lds,
            lanes: (active & -active).lane_bit(),
            address: self.read(M0) & 0xffff,
            offset: fields.offset as i32,
            coherent: false,
        };
        let old = self.atomic(place, (Atomic::Add, if up { count } else { -count }), |_| count);
        let old = self.builder.make(Op::ReadFirst, Type::B32, &[lanes, old]);
        (0..self.wave.halves()).for_each(|half| self.in_half(half, || self.write(fields.dst, old)));
    }

    /// Stores each of two words whose top bit is set, without that bit. Gives both old words.
    fn exchange_flagged(&self, place: Place<'a>, data: u32) -> Expr<'a> {
        let [low, high] = [data, data + 1].map(|code| self.read(code).shift_right(31, true));
        let (mask, address) = (low.pair(high), (place.address + place.offset as u64) & 0xfff8);
        let stored = |ty| self.read_as(ty, data) & mask & 0x7fff_ffff_7fff_ffff;
        self.atomic(Place { address, offset: 0, ..place }, (Atomic::MaskOr, mask), stored)
    }

    fn lds_access(&self, opcode: &Opcode, fields: &Lds) -> Option<()> {
        let (stem, format) = (opcode.stem.as_str(), opcode.source);
        let width = width_of(format);
        let address: Expr<'a> = match stem.ends_with("addtid") {
            true => (self.read(M0) & 0xffff) + (self.wave_lane() << 2),
            false => self.read(fields.address),
        };
        let step = width.bytes() * if stem.contains("stride64") { 64 } else { 1 };
        let offsets = match stem.contains("2addr") {
            true => vec![(fields.offset & 0xff) * step, (fields.offset >> 8) * step],
            false => vec![fields.offset],
        };
        let destinations = (fields.dst..).step_by(width.words().into());
        for ((offset, data), dst) in offsets.into_iter().zip(fields.data).zip(destinations) {
            let place = Place {
                space: Space::Lds,
                lanes: self.exec(),
                address,
                offset: offset as i32,
                coherent: false,
            };
            match stem.split('_').next()? {
                "load" => self.write_loaded(stem, dst, &self.load(place, width)),
                "store" => self.store(place, width, data, stem.ends_with("_hi")),
                "condxchg32" => self.write(dst, self.exchange_flagged(place, data)),
                name => {
                    let atomic = atomic_of(name, format, self.read_as(format.ty(), data))?;
                    let old = self.atomic(place, atomic, |ty| self.read_as(ty, fields.data[1]));
                    if stem.contains("rtn") {
                        self.write(dst, old);
                    }
                }
            }
        }
        Some(())
    }
}
