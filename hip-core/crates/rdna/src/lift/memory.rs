//! Loads, stores and atomics: what they have in common, and the scalar and flat forms.

use smallvec::SmallVec;

use super::Lifter;
use super::registers::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::build::Expr;
use crate::decode::{Flat, Format, Kind, Opcode, ScalarLoad, Segment};
use crate::ir::{Access, Atomic, Fence, Op, Space, Type, Width};

type Words<'a> = SmallVec<[Expr<'a>; 4]>;

/// An address, and the lanes that use it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) space: Space,
    pub(super) lanes: Expr<'a>,
    pub(super) address: Expr<'a>,
    pub(super) offset: i32,
    pub(super) coherent: bool,
}

impl Place<'_> {
    fn access(&self, width: Width) -> Access {
        Access { space: self.space, width, offset: self.offset, coherent: self.coherent }
    }
}

pub(super) fn width_of(format: Format) -> Width {
    match (format.bits, format.is_signed()) {
        (8, false) => Width::U8,
        (8, true) => Width::I8,
        (16, false) => Width::U16,
        (16, true) => Width::I16,
        (bits, _) => Width::Words((bits / 32) as u8),
    }
}

/// The atomic that a mnemonic names, and its operand.
pub(super) fn atomic_of<'a>(
    name: &str,
    format: Format,
    data: Expr<'a>,
) -> Option<(Atomic, Expr<'a>)> {
    let op = match (name, format.kind) {
        ("swap" | "storexchg", _) => Atomic::Swap,
        ("cmpswap" | "cmpstore", Kind::Bits) => Atomic::CompareSwap,
        ("cmpswap" | "cmpstore", _) => Atomic::FloatCompareSwap,
        ("mskor", _) => Atomic::MaskOr,
        ("wrap", _) => Atomic::Wrap,
        ("rsub", _) => Atomic::ReverseSub,
        ("add", Kind::Float) => Atomic::FloatAdd,
        ("min", Kind::Float) => Atomic::FloatMin,
        ("max", Kind::Float) => Atomic::FloatMax,
        ("min", Kind::Signed) => Atomic::MinS,
        ("max", Kind::Signed) => Atomic::MaxS,
        ("min", _) => Atomic::MinU,
        ("max", _) => Atomic::MaxU,
        ("add", _) => Atomic::Add,
        ("sub", _) => return Some((Atomic::Add, -data)),
        ("csub", _) => Atomic::SaturatingSub,
        ("and", _) => Atomic::And,
        ("or", _) => Atomic::Or,
        ("xor", _) => Atomic::Xor,
        ("inc", _) => Atomic::Increment,
        ("dec", _) => Atomic::Decrement,
        _ => return None,
    };
    Some((op, data))
}

impl<'a> Lifter<'a> {
    pub(super) fn load(&self, place: Place<'a>, width: Width) -> Words<'a> {
        let ty = Type::Words(width.words());
        let load = self.effect(Op::Load(place.access(width)), ty, &[place.lanes, place.address]);
        (0..width.words()).map(|index| load.part(index)).collect()
    }

    /// Stores from the registers at `data`; a narrow store from the high half, if `high`.
    pub(super) fn store(&self, place: Place<'a>, width: Width, data: u32, high: bool) {
        let word = |index| self.read(data + index) >> (16 * u64::from(high));
        self.store_words(place, width, (0..width.words().into()).map(word));
    }

    pub(super) fn store_words(
        &self,
        place: Place<'a>,
        width: Width,
        words: impl IntoIterator<Item = Expr<'a>>,
    ) {
        let stored = u64::MAX >> (64 - 8 * width.bytes().min(4));
        let words = words.into_iter().map(|word| word.only_bits(stored));
        let args: Vec<_> = [place.lanes, place.address].into_iter().chain(words).collect();
        self.effect(
            Op::Store(Access { coherent: false, ..place.access(width) }),
            Type::Unit,
            &args,
        );
    }

    pub(super) fn atomic(
        &self,
        place: Place<'a>,
        (op, data): (Atomic, Expr<'a>),
        second: impl FnOnce(Type) -> Expr<'a>,
    ) -> Expr<'a> {
        let mut args = vec![place.lanes, place.address, data];
        if op.has_second() {
            args.push(second(data.ty()));
        }
        let access =
            Access { coherent: true, ..place.access(Width::Words((data.ty().bits() / 32) as u8)) };
        self.effect(Op::Atomic(op, access), data.ty(), &args)
    }

    /// Writes what a load gave; to half a register, if its mnemonic's `stem` says `d16`.
    pub(super) fn write_loaded(&self, stem: &str, dst: u32, words: &[Expr<'a>]) {
        for (code, &word) in (dst..).zip(words) {
            self.write(
                code,
                if stem.contains("d16") {
                    self.with_half(code, stem.ends_with("_hi"), word)
                } else {
                    word
                },
            );
        }
    }

    /// A load, store or atomic that goes to one of `places` in each lane. A lane that goes to none
    /// gets `otherwise`. An atomic returns a value if `returns`.
    pub(super) fn transfer(
        &self,
        opcode: &Opcode,
        places: &[Place<'a>],
        [dst, data]: [u32; 2],
        returns: bool,
        otherwise: Expr<'a>,
    ) -> Option<()> {
        let (stem, format) = (opcode.stem.as_str(), opcode.source);
        let width = width_of(format);
        let mut words: Words<'a> = SmallVec::from_elem(otherwise, width.words().into());
        for &place in places {
            let found = match stem {
                "load" | "load_d16" | "load_d16_hi" | "load_addtid" => self.load(place, width),
                "store" | "store_d16_hi" | "store_addtid" => {
                    self.store(place, width, data, stem.ends_with("_hi"));
                    continue;
                }
                // Scratch memory has no atomics.
                _ if place.space == Space::Scratch => continue,
                _ => {
                    let atomic = atomic_of(
                        stem.strip_prefix("atomic_")?,
                        format,
                        self.read_as(format.ty(), data),
                    )?;
                    let old =
                        self.atomic(place, atomic, |ty| self.read_as(ty, data + format.bits / 32));
                    if format.bits == 64 {
                        [old.low(), old.high()][..].into()
                    } else {
                        [old][..].into()
                    }
                }
            };
            words = found
                .iter()
                .zip(&words)
                .map(|(&found, &rest)| place.lanes.select(found, rest))
                .collect();
        }
        if stem.starts_with("load") || (stem.starts_with("atomic") && returns) {
            self.write_loaded(stem, dst, &words);
        }
        Some(())
    }

    pub(super) fn scalar_load(&self, opcode: &Opcode, fields: &ScalarLoad) {
        match opcode.stem.as_str() {
            "load" => {}
            "buffer_load" => return self.scalar_buffer_load(opcode, fields),
            "gl1_inv" | "dcache_inv" => return self.fence(Fence::AcquireDevice),
            "atc_probe" | "atc_probe_buffer" => return,
            _ => return self.unimplemented(),
        }
        let address = self.read_as(Type::B64, fields.base) + self.read(fields.soffset).widen(false);
        let count = opcode.source.bits / 32;
        for first in (0..count).step_by(4) {
            let place = Place {
                space: Space::Global,
                lanes: self.builder.boolean(true),
                address,
                offset: (fields.offset & !3) + 4 * first as i32,
                coherent: fields.glc,
            };
            let words = self.load(place, Width::Words(count.min(4) as u8));
            self.write_loaded("", fields.dst + first, &words);
        }
    }

    pub(super) fn fence(&self, fence: Fence) {
        self.effect(Op::Fence(fence), Type::Unit, &[]);
    }

    pub(super) fn flat(&self, opcode: &Opcode, fields: &Flat) {
        let word = |code: Option<u32>| code.map_or(self.builder.word(0), |code| self.read(code));
        let wide = |code: Option<u32>| {
            self.read_as(Type::B64, code.unwrap_or(crate::decode::operand::NULL))
        };
        let place = |space, lanes, address: Expr<'a>| Place {
            space,
            lanes,
            address: if space == Space::Scratch { address + self.scratch_base() } else { address },
            offset: fields.offset,
            coherent: fields.glc,
        };
        let exec = self.exec();
        let places = match fields.segment {
            Segment::Scratch => {
                vec![place(Space::Scratch, exec, word(fields.vaddr) + word(fields.saddr))]
            }
            Segment::Global if opcode.stem.ends_with("addtid") => {
                let own = self.wave_lane() << 2;
                vec![place(Space::Global, exec, wide(fields.saddr) + own.widen(false))]
            }
            Segment::Global if fields.saddr.is_some() => {
                vec![place(
                    Space::Global,
                    exec,
                    wide(fields.saddr) + word(fields.vaddr).widen(false),
                )]
            }
            Segment::Global => vec![place(Space::Global, exec, wide(fields.vaddr))],
            Segment::Flat => {
                let address = wide(fields.vaddr);
                let is_in = |aperture: u32, can_be| {
                    address.high().equals(u64::from(aperture)) & self.builder.boolean(can_be)
                };
                let in_lds = is_in(LDS_APERTURE, self.has_flat_lds);
                let in_scratch = is_in(SCRATCH_APERTURE, self.has_flat_scratch);
                vec![
                    place(Space::Global, exec & !(in_lds | in_scratch), address),
                    place(Space::Lds, exec & in_lds, address.low()),
                    place(Space::Scratch, exec & in_scratch, address.low()),
                ]
            }
        };
        let undefined = self.builder.undefined(Type::B32);
        let lifted =
            self.transfer(opcode, &places, [fields.dst, fields.data], fields.glc, undefined);
        lifted.unwrap_or_else(|| self.unimplemented());
    }
}
