//! The sampler's work, in code, for [`texture::Rows`].

use rdna::ir::Type;
use rdna::ir::image::Action;

use super::{Printer, Real, Reg, Work, four};
use crate::texture::{self, Edge};

/// A texel's index along an axis, and whether the border takes its place.
type Tap = (Reg, Reg);

impl Printer<'_> {
    pub(super) fn sample_rows(&mut self, work: &Work<'_>) {
        let is_linear = match work.image.action {
            Action::Gather(_) => compute!(self, Bool, "mov.pred", "1"),
            _ => self.flag(work, texture::IS_LINEAR),
        };
        let [(columns, across), (rows, down)] = [0, 1].map(|axis| self.taps(work, axis, is_linear));
        let texels = rows.map(|row| columns.map(|column| self.texel(work, column, row)));
        if let Action::Gather(channel) = work.image.action {
            for (to, (x, y)) in work.result.into_iter().zip([(0, 1), (1, 1), (1, 0), (0, 0)]) {
                self.copy(to, texels[y][x][usize::from(channel)]);
            }
            return;
        }
        for (channel, to) in work.result.into_iter().enumerate() {
            let rows = texels.map(|row| self.blend(row.map(|texel| texel[channel]), across));
            let (blend, nearest) = (self.blend(rows, down), texels[0][0][channel]);
            emit!(self, "selp.b32 {to}, {blend}, {nearest}, {is_linear}");
        }
    }

    /// The two texels that a sample lies between along an axis, and the weight of the second. Point
    /// sampling takes the first.
    fn taps(&mut self, work: &Work<'_>, axis: usize, is_linear: Reg) -> ([Tap; 2], Reg) {
        let given = work.operands.coordinates[..work.image.dimension.axes()].get(axis);
        let texels = match given {
            None => compute!(self, B32, "mov.f32", "{}", Real(0.5)),
            Some(&coordinate) => self.in_texels(work, axis, coordinate),
        };
        let half = compute!(self, B32, "selp.f32", "{}, {}, {is_linear}", Real(0.5), Real(0.0));
        let position = compute!(self, B32, "sub.f32", "{texels}, {half}");
        let floor = compute!(self, B32, "cvt.rmi.f32.f32", "{position}");
        let weight = compute!(self, B32, "sub.sat.f32", "{position}, {floor}");
        let first = compute!(self, B32, "cvt.rzi.s32.f32", "{floor}");
        let second = compute!(self, B32, "add.sat.s32", "{first}, 1");
        ([first, second].map(|index| self.apply_edge(work, axis, index)), weight)
    }

    fn apply_edge(&mut self, work: &Work<'_>, axis: usize, index: Reg) -> Tap {
        let (extent, edge) = (self.extent(work, axis), self.field(work, texture::EDGES[axis]));
        let [wraps, mirrors, has_border] = [Edge::Wrap, Edge::Mirror, Edge::Border]
            .map(|mode| compute!(self, Bool, "setp.eq.b32", "{edge}, {}", mode as u32));
        let twice = compute!(self, B32, "add.s32", "{extent}, {extent}");
        let period = compute!(self, B32, "selp.b32", "{twice}, {extent}, {mirrors}");
        let rest = compute!(self, B32, "rem.s32", "{index}, {period}");
        let raised = compute!(self, B32, "add.s32", "{rest}, {period}");
        // As unsigned numbers, the lesser is the one that is in the period.
        let forward = compute!(self, B32, "min.u32", "{rest}, {raised}");
        let backward = compute!(self, B32, "not.b32", "{forward}");
        let backward = compute!(self, B32, "add.s32", "{backward}, {twice}");
        let repeated = compute!(self, B32, "min.s32", "{forward}, {backward}");

        let last = self.field(work, texture::LAST[axis]);
        let clamped = compute!(self, B32, "max.s32", "{index}, 0");
        let clamped = compute!(self, B32, "min.s32", "{clamped}, {last}");
        let repeats = compute!(self, Bool, "or.pred", "{wraps}, {mirrors}");
        (
            compute!(self, B32, "selp.b32", "{repeated}, {clamped}, {repeats}"),
            compute!(self, Bool, "setp.ne.and.s32", "{index}, {clamped}, {has_border}"),
        )
    }

    fn texel(&mut self, work: &Work<'_>, (x, beside): Tap, (y, beyond): Tap) -> [Reg; 4] {
        let index = compute!(self, B32, "mad.lo.s32", "{y}, {}, {x}", work.word(texture::PITCH));
        let is_border = compute!(self, Bool, "or.pred", "{beside}, {beyond}");
        let texel = four(self.temps(Type::B32, 4));
        texel.into_iter().for_each(|channel| self.copy(channel, 0));
        self.fetch(work, texel, index);
        for (channel, border) in texel.into_iter().zip(texture::BORDER) {
            emit!(self, "selp.b32 {channel}, {}, {channel}, {is_border}", work.word(border));
        }
        texel
    }

    /// A texel with no weight is left out, in case it is not finite.
    fn blend(&mut self, [first, second]: [Reg; 2], weight: Reg) -> Reg {
        let rest = compute!(self, B32, "sub.f32", "{}, {weight}", Real(1.0));
        let sum = compute!(self, B32, "mul.rn.f32", "{first}, {rest}");
        let counts = compute!(self, Bool, "setp.gt.f32", "{weight}, {}", Real(0.0));
        emit!(self, "@{counts} fma.rn.f32 {sum}, {second}, {weight}, {sum}");
        sum
    }
}
