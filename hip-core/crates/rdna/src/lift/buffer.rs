//! Accesses through buffer descriptors. One that is out of range reads zeros and writes nothing.

use super::Lifter;
use super::element::Element;
use super::image::Data;
use super::memory::{Place, width_of};
use crate::build::Expr;
use crate::decode::{Buffer, Format, Opcode, ScalarLoad};
use crate::ir::{Fence, Space, Width};

/// A buffer's descriptor.
#[derive(Clone, Copy)]
struct Resource<'a> {
    base: Expr<'a>,
    stride: Expr<'a>,
    /// 0 for none, 1 to interleave records by words, and 3 by 16 bytes.
    swizzle: Expr<'a>,
    records: Expr<'a>,
    flags: Expr<'a>,
}

/// Where in a buffer an instruction's lanes point.
struct Position<'a> {
    resource: Resource<'a>,
    /// The scalar offset, which moves the whole buffer.
    start: Expr<'a>,
    index: Expr<'a>,
    offset: Expr<'a>,
    exec: Expr<'a>,
    coherent: bool,
}

impl<'a> Position<'a> {
    /// Whether `bytes` from the offset on are in range, by the rule that the descriptor picks.
    fn holds(&self, bytes: u32) -> Expr<'a> {
        let Resource { stride, swizzle, records, flags, .. } = self.resource;
        let end = self.offset.widen(false) + u64::from(bytes);
        let fits = |limit: Expr<'a>, end: Expr<'a>| !limit.widen(false).less(end, false);
        let rule = flags.field(28, 2, false);
        let by_index = self.index.less(records, false) & (rule.equals(1) | fits(stride, end));
        let by_offset =
            rule.equals(2).select(!records.equals(0), fits(records, end + self.start.widen(false)));
        let is_structured = rule.equals(3) & !swizzle.equals(0) & !stride.equals(0);
        (rule.less(2, false) | is_structured).select(by_index, by_offset)
    }

    /// What lies `skip` bytes on, in the lanes for which the first `bytes` are in range.
    fn place(&self, skip: u32, bytes: u32) -> Place<'a> {
        let (Resource { base, stride, swizzle, flags, .. }, index) = (self.resource, self.index);
        // The records of a group take turns, one unit at a time.
        let (unit, group) = (swizzle + 1, flags.field(21, 2, false) + 3);
        let offset = self.offset + u64::from(skip);
        let (member, byte) = (index.low_field(group, false), offset.low_field(unit, false));
        let swizzled =
            (index - member) * stride + ((offset - byte) << group) + (member << unit) + byte;
        let linear = index * stride + self.offset;
        let start = base + self.start.widen(false);
        let skipped = u64::from(skip);
        Place {
            space: Space::Global,
            lanes: self.exec & self.holds(bytes),
            address: start
                + swizzle.equals(0).select(linear.widen(false), swizzled.widen(false) - skipped),
            offset: skip as i32,
            coherent: self.coherent,
        }
    }
}

impl<'a> Lifter<'a> {
    fn resource(&self, code: u32) -> Resource<'a> {
        let [low, high, records, flags] = [0, 1, 2, 3].map(|index| self.read(code + index));
        let (stride, swizzle) = (high.field(16, 14, false), high >> 30);
        Resource { base: low.pair(high & 0xffff), stride, swizzle, records, flags }
    }

    fn position(&self, fields: &Buffer) -> Position<'a> {
        const ADDS_LANE: u64 = 1 << 23;
        let word = |code: Option<u32>| code.map_or(self.builder.word(0), |code| self.read(code));
        let resource = self.resource(fields.resource);
        Position {
            resource,
            start: self.operand(fields.soffset, Format::B32, 0),
            index: word(fields.index) + resource.flags.has(ADDS_LANE).select(self.wave_lane(), 0),
            offset: word(fields.voffset) + u64::from(fields.offset),
            exec: self.exec(),
            coherent: fields.glc,
        }
    }

    /// `s_buffer_load`, which knows no index and no swizzle.
    pub(super) fn scalar_buffer_load(&self, opcode: &Opcode, fields: &ScalarLoad) {
        let Resource { base, stride, records, .. } = self.resource(fields.base);
        let size = records.widen(false) * stride.max(1, false).widen(false);
        let offset = ((self.read(fields.soffset) + fields.offset as u64) & !3).widen(false);
        for word in 0..opcode.source.bits / 32 {
            let place = Place {
                space: Space::Global,
                lanes: (offset + u64::from(4 * word)).less(size, false),
                address: (base & !3) + offset,
                offset: 4 * word as i32,
                coherent: fields.glc,
            };
            let loaded = self.load(place, Width::Words(1))[0];
            self.write(fields.dst + word, place.lanes.select(loaded, 0));
        }
    }

    pub(super) fn buffer(&self, opcode: &Opcode, fields: &Buffer) {
        match opcode.stem.as_str() {
            "gl0_inv" => return self.fence(Fence::AcquireWorkgroup),
            "gl1_inv" => return self.fence(Fence::AcquireDevice),
            _ if fields.tfe => return self.refuse("residency status is not implemented"),
            stem if stem.contains("format") => return self.formatted_buffer(opcode, fields),
            _ => {}
        }
        // Each word of a wide load or store is checked on its own.
        let (position, format) = (self.position(fields), opcode.source);
        let pieces = if opcode.stem.starts_with("atomic") { 1 } else { format.bits.div_ceil(32) };
        let piece = opcode.with_source(format.with_bits(format.bits / pieces));
        for part in 0..pieces {
            let place = position.place(4 * part, 4 * part + piece.source.bits / 8);
            let registers = [fields.data + part; 2];
            let lifted =
                self.transfer(&piece, &[place], registers, fields.glc, self.builder.word(0));
            lifted.unwrap_or_else(|| self.unimplemented());
        }
    }

    /// A format that is known now is converted in code. Any other is the texture unit's work.
    fn formatted_buffer(&self, opcode: &Opcode, fields: &Buffer) {
        let stem = opcode.stem.as_str();
        let count = stem.rsplit('_').next().map_or(1, str::len);
        let first_half = stem.contains("d16").then_some(stem.contains("_hi").into());
        let data = Data { register: fields.data, channels: (1 << count) - 1, first_half };
        let is_store = stem.starts_with("store");
        let (format, selectors) = match (fields.format, self.read(fields.resource + 3).constant()) {
            (Some(format), _) => (format, 0o7654),
            (None, Some(flags)) => (flags as u32 >> 12 & 63, flags),
            (None, None) => return self.buffer_texel(fields, data, is_store),
        };
        let Some(element) = Element::of(format) else {
            return self.refuse("its format is not one that a buffer can have");
        };
        let (position, bytes) = (self.position(fields), element.bytes());
        let width = |skip: u32| width_of(Format::B32.with_bits(8 * (bytes - skip).min(4)));
        // An element is in range as a whole, or not at all.
        let places = (0..bytes).step_by(4).map(|skip| (position.place(skip, bytes), width(skip)));
        if is_store {
            let words = element.pack(self.read_texel(data, element.integers()));
            return places
                .zip(words)
                .for_each(|((at, width), word)| self.store_words(at, width, [word]));
        }
        let words: Vec<_> = places
            .map(|(place, width)| place.lanes.select(self.load(place, width)[0], 0))
            .collect();
        let (stored, zero) = (element.unpack(&words), self.builder.word(0));
        let channel = |channel: u8| match selectors >> (3 * channel) & 7 {
            1 if element.integers().is_some() => zero.like(1),
            1 => zero.real(1.0),
            from @ 4.. => stored.get(from as usize - 4).copied().unwrap_or(zero),
            _ => zero,
        };
        self.write_texel(data, element.integers(), channel);
    }
}
