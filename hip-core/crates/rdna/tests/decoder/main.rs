//! Holds the decoder against LLVM's disassembler, for every number of every encoding, and the page
//! of instructions against the translator.

#[allow(
    dead_code,
    unused_imports,
    unreachable_pub,
    reason = "the fields are private, so the source is shared"
)]
#[path = "../../src/decode/mod.rs"]
mod decode;
mod encodings;
mod fields;
mod llvm;
mod page;

use std::process::Command;

use encodings::{Bits, ENCODINGS, Encoding};
use libtest_mimic::{Arguments, Failed, Trial};
use llvm::Line;
use rdna::{Error, ir};

/// Whether LLVM has read `bits` in full. It passes over some bits, and calls some operands invalid.
fn is_faithful(bits: Bits, line: &Line) -> bool {
    bits.to_le_bytes().starts_with(&line.bytes) && !line.text.contains("/*")
}

/// How the decoder's reading of `bits` differs from LLVM's.
fn difference(bits: Bits, line: &Line) -> Option<String> {
    let problem = match decode::decode(&bits.to_le_bytes(), 0) {
        Err(error) => error.to_string(),
        Ok(_) if !is_faithful(bits, line) => return None,
        Ok(ours) if ours.next as usize != line.bytes.len() => {
            format!("we take {} bytes", ours.next)
        }
        Ok(ours) => fields::compare(&ours, &line.text).err()?,
    };
    Some(format!("{bits:#x} is `{}`, but {problem}", line.text))
}

/// Compares a spelling of each opcode, and that with one in `stride` of its bits flipped in turn.
fn check(encoding: &Encoding, stride: usize) -> Result<(), Failed> {
    let candidates: Vec<_> =
        (0..encoding.count).flat_map(|number| encoding.spellings(number)).collect();
    let lines = llvm::disassemble(&candidates)?;
    let each = candidates.len() / encoding.count as usize;
    let (mut problems, mut flipped) = (Vec::new(), Vec::new());
    for (number, (tries, lines)) in candidates.chunks(each).zip(lines.chunks(each)).enumerate() {
        let known =
            || tries.iter().zip(lines).filter_map(|(&bits, line)| Some((bits, line.as_ref()?)));
        problems.extend(known().filter_map(|(bits, line)| difference(bits, line)));
        if let Some((bits, line)) = known().find(|&(bits, line)| is_faithful(bits, line)) {
            // The top six bits choose the encoding.
            let places = (0..8 * line.bytes.len()).filter(|place| !(26..32).contains(place));
            flipped.extend(
                places.skip(number % stride).step_by(stride).map(|place| bits ^ 1 << place),
            );
        } else if let Ok((name, _)) = rdna::identify(&tries[0].to_le_bytes(), 0)
            && !encoding.is_form()
        {
            problems.push(format!("LLVM has no opcode {number}, and we have {name}"));
        }
    }
    let is_for_graphics =
        |line: &Line| ["v_interp", "lds_"].iter().any(|start| line.text.starts_with(start));
    let lines = flipped.iter().zip(llvm::disassemble(&flipped)?);
    let lines = lines.filter_map(|(&bits, line)| Some((bits, line?)));
    let lines: Vec<_> =
        lines.filter(|(bits, line)| is_faithful(*bits, line) && !is_for_graphics(line)).collect();
    problems.extend(lines.iter().filter_map(|(bits, line)| difference(*bits, line)));
    println!("{}: {} instructions compared", encoding.name, lines.len());
    if problems.is_empty() && !lines.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

fn main() {
    let has_llvm = Command::new(llvm::PROGRAM).arg("--version").output().is_ok();
    let mut trials = vec![Trial::test("the_page_of_instructions_is_current", page::is_current)];
    for encoding in &ENCODINGS {
        let name = format!("{}_agrees_with_llvm", encoding.name.to_lowercase());
        let slow = Trial::test(format!("slow_{name}_in_every_bit"), || check(encoding, 1));
        trials.push(slow.with_ignored_flag(true));
        trials.push(Trial::test(name, || check(encoding, 7)).with_ignored_flag(!has_llvm));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
