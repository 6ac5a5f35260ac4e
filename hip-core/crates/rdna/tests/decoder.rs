//! Holds the opcode tables against LLVM's disassembler, for every number of every encoding.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

const LLVM: &str = "llvm-mc-22";

/// An encoding: its fixed bits, where its opcode lies, and operand fields to try. LLVM refuses an
/// instruction whose unused fields aren't clear, so no single filling suits all opcodes.
struct Encoding {
    name: &'static str,
    fixed: u64,
    shift: u32,
    count: u64,
    fillings: &'static [u64],
}

const V0: u64 = 0x100;
const NULL_BASE: u64 = 0x7c << 48;
const VOP3: &[u64] =
    &[V0 << 32, (V0 | V0 << 9) << 32, V0 << 32 | 0x7e, 0, 8 | (V0 | V0 << 9 | V0 << 18) << 32];
const VOP3P: &[u64] =
    &[0, 1 << 14 | 3 << 59, 1 << 14 | 3 << 59 | 32 | (V0 | (V0 + 8) << 9 | (V0 + 32) << 18) << 32];
const FLAT: &[u64] = &[NULL_BASE, NULL_BASE | 1 << 14];
const MIMG: &[u64] = &[0x100, 0x300, 0xf00, 0x8f80];

#[rustfmt::skip]
const ENCODINGS: [Encoding; 20] = [
    Encoding { name: "SOP1", fixed: 0xbe80_0000, shift: 8, count: 256, fillings: &[0, 0x80] },
    Encoding { name: "SOP2", fixed: 0x8000_0000, shift: 23, count: 96, fillings: &[0] },
    Encoding { name: "SOPC", fixed: 0xbf00_0000, shift: 16, count: 128, fillings: &[0] },
    Encoding { name: "SOPK", fixed: 0xb000_0000, shift: 23, count: 29, fillings: &[0, 0x7c << 16] },
    Encoding { name: "SOPP", fixed: 0xbf80_0000, shift: 16, count: 128, fillings: &[0] },
    Encoding { name: "SMEM", fixed: 0xf400_0000, shift: 18, count: 256, fillings: &[0] },
    Encoding { name: "VOP1", fixed: 0x7e00_0000, shift: 9, count: 256, fillings: &[0, V0] },
    Encoding { name: "VOP2", fixed: 0, shift: 25, count: 62, fillings: &[V0, 0xff] },
    Encoding { name: "VOPC", fixed: 0x7c00_0000, shift: 17, count: 256, fillings: &[V0] },
    Encoding { name: "VOP3", fixed: 0xd400_0000, shift: 16, count: 1024, fillings: VOP3 },
    Encoding { name: "VOP3P", fixed: 0xcc00_0000, shift: 16, count: 128, fillings: VOP3P },
    Encoding { name: "VOPD", fixed: 0xc810_0100, shift: 22, count: 16, fillings: &[0x101 << 32] },
    Encoding { name: "DS", fixed: 0xd800_0000, shift: 18, count: 256, fillings: &[0, 1 << 17] },
    Encoding { name: "FLAT", fixed: 0xdc00_0000, shift: 18, count: 128, fillings: FLAT },
    Encoding { name: "SCRATCH", fixed: 0xdc01_0000, shift: 18, count: 128, fillings: FLAT },
    Encoding { name: "GLOBAL", fixed: 0xdc02_0000, shift: 18, count: 128, fillings: FLAT },
    Encoding { name: "MUBUF", fixed: 0xe000_0000, shift: 18, count: 256, fillings: &[0, 1 << 14] },
    Encoding { name: "MTBUF", fixed: 0xe808_0000, shift: 15, count: 16, fillings: &[0] },
    Encoding { name: "MIMG", fixed: 0xf000_0000, shift: 18, count: 256, fillings: MIMG },
    Encoding { name: "DPP", fixed: 0xff00_e400_0000_00fa, shift: 25, count: 62, fillings: &[0] },
];

/// LLVM's mnemonic and size for each candidate that it accepts, by the candidate's index.
fn disassemble(candidates: &[[u8; 12]]) -> Result<BTreeMap<usize, (String, u32)>, Failed> {
    // A marker, `s_movk_i32 s99, INDEX`, goes before each; brackets keep a bad one from the next.
    let list = |bytes: &[u8]| {
        bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(" ")
    };
    let lines = candidates.iter().zip(0u32..).map(|(bytes, index)| {
        format!("[{}]\n[{}]\n", list(&(0xb063_0000 | index).to_le_bytes()), list(bytes))
    });
    let input: String = lines.collect();
    let mut llvm = Command::new(LLVM)
        .args(["--disassemble", "--show-encoding", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut stdin = llvm.stdin.take().ok_or("no pipe")?;
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let text = String::from_utf8(llvm.wait_with_output()?.stdout)?;

    let mut found = BTreeMap::new();
    for section in text.split("s_movk_i32 s99, 0x").skip(1) {
        let index =
            usize::from_str_radix(section.split_whitespace().next().ok_or("no index")?, 16)?;
        if let Some((instruction, bytes)) =
            section.lines().nth(1).and_then(|line| line.split_once("; encoding:"))
        {
            let name = instruction.split_whitespace().next().ok_or("no mnemonic")?;
            let name =
                ["_dpp", "_e32", "_e64"].iter().fold(name, |name, end| name.trim_end_matches(end));
            found.insert(index, (name.to_owned(), bytes.split(',').count() as u32));
        }
    }
    Ok(found)
}

fn check(encoding: &Encoding) -> Result<(), Failed> {
    let candidate = |number: u64, filling: u64| {
        let mut bytes = [0x55; 12];
        bytes[..8]
            .copy_from_slice(&(encoding.fixed | number << encoding.shift | filling).to_le_bytes());
        bytes
    };
    let candidates: Vec<_> = (0..encoding.count)
        .flat_map(|number| encoding.fillings.iter().map(move |&filling| candidate(number, filling)))
        .collect();
    let theirs = disassemble(&candidates)?;
    let mut problems = Vec::new();
    for (number, tries) in candidates.chunks(encoding.fillings.len()).enumerate() {
        let mut is_known = false;
        for (index, bytes) in (number * tries.len()..).zip(tries) {
            let Some((name, size)) = theirs.get(&index) else { continue };
            is_known = true;
            let ours = rdna::identify(bytes, 0);
            if ours != Ok((name, *size)) {
                problems
                    .push(format!("{number}: LLVM has {name} in {size} bytes, and we {ours:?}"));
            }
        }
        // Not every instruction has a form with DPP.
        if let (false, Ok((name, _))) =
            (is_known || encoding.name == "DPP", rdna::identify(&tries[0], 0))
        {
            problems.push(format!("{number}: LLVM has nothing, and we {name}"));
        }
    }
    if problems.is_empty() && !theirs.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

fn main() {
    let has_llvm = Command::new(LLVM).arg("--version").output().is_ok();
    let trials = ENCODINGS.iter().map(|encoding| {
        let name = format!("{}_opcodes_agree_with_llvm", encoding.name.to_lowercase());
        Trial::test(name, || check(encoding)).with_ignored_flag(!has_llvm)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
