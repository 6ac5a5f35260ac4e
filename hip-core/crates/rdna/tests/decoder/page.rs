//! Makes `docs/instructions.md` by translating every opcode.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use libtest_mimic::Failed;
use rdna::{Error, Shape, Source};

use crate::decode::{Fields, decode};
use crate::encodings::{Bits, ENCODINGS};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/instructions.md");
const COMMAND: &str = "UPDATE_PAGE=1 cargo test -p rdna --test decoder page";

/// Translates a kernel of one instruction for waves of both sizes.
fn translate(instruction: &[u8]) -> Result<(), Error> {
    const END: u32 = 0xbfb0_0000;
    let mut image = vec![0; 64];
    image[16] = 64;
    image.extend(instruction.iter().chain([END; 4].map(u32::to_le_bytes).as_flattened()));
    [4, 0].into_iter().try_for_each(|wave_size| {
        image[57] = wave_size;
        let source = Source { image: &image, base: 0, descriptor: 0, functions: &[] };
        rdna::translate(source, Shape::default()).map(drop)
    })
}

/// An opcode's mnemonic, and why it doesn't run if none of its spellings does.
fn attempt(
    spellings: impl Iterator<Item = Bits>,
    is_second: bool,
) -> Result<Option<(&'static str, Option<&'static str>)>, Failed> {
    let mut found = None;
    for bytes in spellings.map(Bits::to_le_bytes) {
        let Ok(instruction) = decode(&bytes, 0) else { continue };
        let name = match instruction.fields {
            Fields::Dual([_, second]) if is_second => second.opcode.name,
            _ => instruction.opcode.name,
        };
        match translate(&bytes[..instruction.next as usize]) {
            Ok(()) => return Ok(Some((name, None))),
            Err(Error::Unsupported { problem, .. }) => {
                found = found.or(Some((name, Some(problem))))
            }
            Err(error) => return Err(format!("{name}: {error}").into()),
        }
    }
    Ok(found)
}

fn page() -> Result<String, Failed> {
    let (mut table, mut names) = (String::new(), BTreeSet::new());
    let mut refused: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for encoding in ENCODINGS.iter().filter(|encoding| !encoding.is_form()) {
        let (mut opcodes, mut running) = (0, 0);
        for number in 0..encoding.count {
            let found = attempt(encoding.spellings(number), encoding.name == "VOPD_Y")?;
            let Some((name, problem)) = found else { continue };
            opcodes += 1;
            names.insert(name);
            match problem {
                Some(problem) => _ = refused.entry(problem).or_default().insert(name),
                None => running += 1,
            }
        }
        writeln!(table, "| {} | {opcodes} | {running} |", encoding.name)?;
    }
    let running = names.len() - refused.values().map(BTreeSet::len).sum::<usize>();
    let mut page = format!(
        "# Instructions\n\n\
         <!-- Generated: {COMMAND} -->\n\n\
         Of gfx1100's {} mnemonics, {running} execute on the software GPU and on NVIDIA. One counts if a\n\
         kernel made of it translates for waves of 32 and of 64 lanes. [Device code](device-code.md) lists\n\
         the operands and modifiers that are refused. The encodings that only graphics shaders have (EXP,\n\
         VINTERP and LDSDIR) are not decoded, and not counted.\n\n\
         | Encoding | Opcodes | Execute |\n| --- | ---: | ---: |\n{table}\n\
         VOP3 includes the long forms of VOP1, VOP2 and VOPC.\n\n\
         ## What does not execute\n\n\
         A launch that can reach one of these fails with `hipErrorNotSupported` and this reason.\n\n\
         | Reason | Count | Instructions |\n| --- | ---: | --- |\n",
        names.len()
    );
    for (problem, names) in refused {
        let list: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
        writeln!(page, "| {problem} | {} | {} |", names.len(), list.join(", "))?;
    }
    Ok(page)
}

pub(crate) fn is_current() -> Result<(), Failed> {
    let page = page()?;
    if std::env::var_os("UPDATE_PAGE").is_some() {
        std::fs::write(PATH, &page)?;
    }
    let is_current = std::fs::read_to_string(PATH)? == page;
    if is_current { Ok(()) } else { Err(format!("the page is stale; run `{COMMAND}`").into()) }
}
