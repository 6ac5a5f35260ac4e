//! Compares the decoder's fields with LLVM's operands and modifiers.

use crate::decode::operand::{LITERAL, VGPR};
use crate::decode::{Dpp, Fields, Instruction, Kind, Segment, Vector};
use crate::llvm::{Name, Operand, Syntax};

/// Says what differs.
type Outcome = Result<(), String>;

fn same<T: PartialEq + std::fmt::Debug>(what: &str, ours: T, theirs: T) -> Outcome {
    if ours == theirs { Ok(()) } else { Err(format!("{what} is {ours:?}, not {theirs:?}")) }
}

/// Whether operand `code` is what LLVM names.
fn is_named(code: u32, literal: u32, name: Name) -> bool {
    match (name, code) {
        (Name::Code(theirs), _) => code == theirs,
        (Name::Integer(value), 128..=192) => value == i64::from(code) - 128,
        (Name::Integer(value), 193..=208) => value == 192 - i64::from(code),
        // Where the operand is an integer, LLVM shows a float constant's bits.
        (Name::Integer(value), 240..=248) => value > 64,
        (Name::Integer(value), LITERAL) => [literal, literal & 0xffff].contains(&(value as u32)),
        _ => false,
    }
}

/// LLVM's operands must be some of `ours`, in order: the decoder also keeps the unused fields.
fn in_order<T>(syntax: &Syntax, ours: &[T], is: impl Fn(&T, &Operand) -> bool) -> Outcome {
    let mut rest = ours.iter();
    let missing = syntax.operands.iter().find(|theirs| !rest.any(|ours| is(ours, theirs)));
    missing.map_or(Ok(()), |operand| Err(format!("we lack {operand:?}")))
}

/// The same for plain operand codes.
fn operands(syntax: &Syntax, ours: &[Option<u32>]) -> Outcome {
    let ours: Vec<_> = ours.iter().flatten().collect();
    in_order(syntax, &ours, |&&code, theirs| is_named(code, 0, theirs.name))
}

fn modifiers(syntax: &Syntax, ours: &[(&str, u32)]) -> Outcome {
    ours.iter().try_for_each(|&(name, value)| same(name, Some(value), syntax.value(name)))
}

fn dpp(syntax: &Syntax, dpp: Option<Dpp>) -> Outcome {
    #[rustfmt::skip]
    const CONTROLS: [(&str, u32); 7] = [
        ("row_shl", 0x100), ("row_shr", 0x110), ("row_ror", 0x120), ("row_mirror", 0x13f),
        ("row_half_mirror", 0x140), ("row_share", 0x150), ("row_xmask", 0x160),
    ];
    match dpp {
        None => same("DPP", None, syntax.text("dpp8").or(syntax.text("row_mask"))),
        Some(Dpp::Eights { selectors, fetch_inactive }) => {
            same("dpp8", Some((selectors, 8)), syntax.list("dpp8", 3))?;
            modifiers(syntax, &[("fi", fetch_inactive.into())])
        }
        Some(Dpp::Rows { control, rows, banks, zero_fill, fetch_inactive }) => {
            let named = CONTROLS.iter().find(|control| syntax.text(control.0).is_some());
            let named = named.and_then(|&(name, first)| Some(first + syntax.value(name)?));
            same(
                "the control",
                Some(control),
                named.or(syntax.list("quad_perm", 2).map(|list| list.0)),
            )?;
            modifiers(syntax, &[("row_mask", rows), ("bank_mask", banks)])?;
            modifiers(syntax, &[("bound_ctrl", zero_fill.into()), ("fi", fetch_inactive.into())])
        }
    }
}

fn vector(syntax: &Syntax, ours: &Vector) -> Outcome {
    let (name, stem) = (ours.opcode.name, ours.opcode.stem.as_str());
    same("the mnemonic", name, syntax.mnemonic)?;
    let is_narrow_dot = stem == "dot2" && ours.opcode.result.bits == 16;
    let is_packed = !ours.short
        && !is_narrow_dot
        && ["pk_", "dot", "wmma"].iter().any(|start| stem.starts_with(start));
    let is_mix = stem.starts_with("fma_mix");

    // LLVM hides the modifiers of a source that is no float.
    let is_integer = |bit| match stem {
        "cndmask" => false,
        "ldexp" | "trig_preop" | "cmp_class" | "cmpx_class" => bit > 1,
        _ => ours.opcode.source.kind != Kind::Float || name == "v_cvt_pk_u8_f32" && bit > 1,
    };

    // Each operand, with its bit in the modifiers.
    let dst = if stem.starts_with("read") { ours.dst - VGPR } else { ours.dst };
    let all = [(dst, 8), (ours.mask_dst, 0), (ours.src[0], 1), (ours.src[1], 2), (ours.src[2], 4)];
    in_order(syntax, &all, |&(code, bit), theirs| {
        let (code, high) = match theirs.high {
            Some(_) if ours.short => (code & !128, code & 128 != 0),
            _ => (code, ours.op_sel & bit != 0),
        };
        let signs = [ours.neg, ours.abs].map(|bits| !is_packed && bits & bit != 0);
        is_named(code, ours.literal, theirs.name)
            && theirs.high.is_none_or(|theirs| theirs == high)
            && (signs == [theirs.neg, theirs.abs] || is_integer(bit) && !theirs.neg && !theirs.abs)
    })?;

    match syntax.list("op_sel", 1) {
        bits if stem.starts_with("permlane") => {
            same("op_sel", ours.op_sel & 3, bits.map_or(0, |list| list.0))?
        }
        // The accumulator's bit is implied.
        Some((bits, _)) if stem == "fmac" => same("op_sel", ours.op_sel & 0b1011, bits & 0b1011)?,
        Some((bits, _)) if is_packed || is_mix || stem.starts_with("cmp") => {
            same("op_sel", ours.op_sel, bits)?;
        }
        // The last in the list is the destination's.
        Some((bits, count)) => {
            same("op_sel", ours.op_sel, bits & !(1 << (count - 1)) | bits >> (count - 1) << 3)?;
        }
        None if syntax.operands.iter().any(|operand| operand.high == Some(true)) => {}
        // LLVM has no spelling for the high half of this one's scalar source.
        None if name == "v_cndmask_b16" && ours.src[0] < VGPR => {
            same("op_sel", ours.op_sel & !1, 0)?
        }
        None => same("op_sel", ours.op_sel, 0)?,
    }
    if is_packed || is_mix {
        let default = (if is_mix { 0 } else { 7 }, syntax.operands.len() - 1);
        let (bits, count) = syntax.list("op_sel_hi", 1).unwrap_or(default);
        same("op_sel_hi", (ours.op_sel_high ^ bits) & ((1 << count) - 1), 0)?;
    }
    if is_packed {
        let theirs = ["neg_lo", "neg_hi"].map(|name| syntax.list(name, 1).map_or(0, |list| list.0));
        same("neg_lo and neg_hi", [ours.neg, ours.abs], theirs)?;
    }
    let (mul, div) = [(0, 0), (2, 0), (4, 0), (0, 2)][ours.omod as usize];
    modifiers(syntax, &[("clamp", ours.clamp.into()), ("mul", mul), ("div", div)])?;
    dpp(syntax, ours.dpp)
}

/// Holds `ours` against LLVM's `text` for the same bits.
pub(crate) fn compare(ours: &Instruction, text: &str) -> Outcome {
    const DIMENSIONS: [&str; 8] =
        ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
    let (first, second) = text.split_once(" :: ").unwrap_or((text, ""));
    let (syntax, stem) = (&Syntax::parse(first), ours.opcode.stem.as_str());
    same("the mnemonic", ours.opcode.name, syntax.mnemonic)?;
    match ours.fields {
        Fields::Vector(fields) => vector(syntax, &fields),
        Fields::Dual([x, y]) => vector(syntax, &x).and(vector(&Syntax::parse(second), &y)),
        Fields::Scalar(x) => {
            let codes = [Some(x.dst), Some(x.src[0]), Some(x.src[1]), None, Some(LITERAL)];
            in_order(syntax, &codes, |code, theirs| match (*code, theirs.name) {
                (Some(code), Name::Integer(value)) if stem == "sendmsg_rtn" => value == code.into(),
                (Some(code), name) => is_named(code, x.literal, name),
                (None, name) => matches!(name, Name::Integer(value) if value as u16 == x.immediate),
            })
        }
        Fields::ScalarLoad(x) => {
            let is_probe = stem.starts_with("atc_probe");
            let dst = if is_probe { Name::Integer(x.dst.into()) } else { Name::Code(x.dst) };
            let ours =
                [dst, Name::Code(x.base), Name::Code(x.soffset), Name::Integer(x.offset.into())];
            in_order(syntax, &ours, |&ours, theirs| ours == theirs.name)?;
            let is_last =
                matches!(syntax.operands.last().map(|last| last.name), Some(Name::Integer(_)));
            modifiers(
                syntax,
                &[("offset", if is_last { 0 } else { x.offset as u32 }), ("glc", x.glc.into())],
            )
        }
        Fields::Lds(x) => {
            operands(syntax, &[x.dst, x.address, x.data[0], x.data[1]].map(Some))?;
            if stem.contains("2addr") {
                modifiers(syntax, &[("offset0", x.offset & 0xff), ("offset1", x.offset >> 8)])?;
            } else if syntax.value("offset").is_some() {
                modifiers(syntax, &[("offset", x.offset)])?;
            }
            modifiers(syntax, &[("gds", x.gds.into())])
        }
        Fields::Flat(x) => {
            operands(syntax, &[Some(x.dst), x.vaddr, Some(x.data), x.saddr])?;
            // LLVM shows a 13th bit of a flat offset, which its assembler refuses.
            let mut offset = syntax.value("offset").map(|offset| offset as i32);
            if x.segment == Segment::Flat {
                offset = offset.map(|offset| offset & 0xfff);
            } else {
                let absent = syntax.modifiers.iter().filter(|word| word.0 == "off").count();
                same(
                    "`off`",
                    [x.vaddr, x.saddr].iter().filter(|code| code.is_none()).count(),
                    absent,
                )?;
            }
            same("offset", Some(x.offset), offset)?;
            modifiers(syntax, &[("glc", x.glc.into())])
        }
        Fields::Buffer(x) => {
            operands(
                syntax,
                &[Some(x.data), x.index.or(x.voffset), Some(x.resource), Some(x.soffset)],
            )?;
            modifiers(
                syntax,
                &[("idxen", x.index.is_some().into()), ("offen", x.voffset.is_some().into())],
            )?;
            same(
                "a format",
                x.format.is_some_and(|format| format != 1),
                syntax.text("format").is_some(),
            )?;
            modifiers(syntax, &[("offset", x.offset), ("glc", x.glc.into()), ("tfe", x.tfe.into())])
        }
        Fields::Image(x) => {
            let codes = [x.data].into_iter().chain(x.address).chain([x.resource, x.sampler]);
            operands(syntax, &codes.map(Some).collect::<Vec<_>>())?;
            if stem.starts_with("bvh") {
                return Ok(());
            }
            let dimension = syntax.text("dim").and_then(|name| name.strip_prefix("SQ_RSRC_IMG_"));
            same("dim", Some(DIMENSIONS[x.dimension as usize]), dimension)?;
            let exotic =
                ["a16", "r128", "tfe", "lwe"].iter().any(|name| syntax.text(name).is_some());
            same("an exotic flag", x.exotic, exotic)?;
            modifiers(
                syntax,
                &[("dmask", x.channels), ("unorm", x.unnormalized.into()), ("d16", x.d16.into())],
            )
        }
    }
}
