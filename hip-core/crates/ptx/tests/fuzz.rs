//! Damages real images at random, and takes each as far as it goes: through the bundle, the ELF
//! file, the metadata, the descriptor and the instructions, to PTX.
//!
//! A refusal is fine. A panic, invalid IR, a hang or a huge allocation is not. A case follows from
//! its seed alone, and `FUZZ_SEEDS=FIRST..END` replaces the slow test's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::LazyLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use code_object::{CodeObject, Target};
use ptx::{Launch, Program};

const BUNDLES: [&[u8]; 6] = [
    include_bytes!("../../code-object/tests/fixtures/plain.bundle"),
    include_bytes!("../../code-object/tests/fixtures/zlib1.bundle"),
    include_bytes!("../../code-object/tests/fixtures/zlib2.bundle"),
    include_bytes!("../../code-object/tests/fixtures/zstd1.bundle"),
    include_bytes!("../../code-object/tests/fixtures/zstd2.bundle"),
    include_bytes!("../../code-object/tests/fixtures/zstd3.bundle"),
];

static OBJECTS: LazyLock<[CodeObject; 6]> = LazyLock::new(|| {
    let images: [&[u8]; _] = [
        include_bytes!("../../code-object/tests/fixtures/v4.co"),
        include_bytes!("../../rdna/tests/kernels/patterns.hipfb"),
        include_bytes!("../../soft-gpu/tests/agent/kernels/queues.hipfb"),
        include_bytes!("../../../kernels/blit.hipfb"),
        include_bytes!("../../../tests/kernels/samples.hipfb"),
        include_bytes!("../../../../hip/kernels/textures.hipfb"),
    ];
    images.map(|image| code_object::select(image, &Target::gfx1100()).unwrap())
});

const BASE: u64 = 0x7f00_0000_0000;
/// The images have kilobytes, and the limits let one take 64 MiB of padding.
const MOST_MEMORY: isize = 256 << 20;
const HANG: Duration = Duration::from_secs(60);

#[test]
fn damaged_images_are_refused_or_translated() {
    search(0..2000);
}

#[test]
#[ignore = "slow"]
fn slow_damaged_images_are_refused_or_translated() {
    let seeds = std::env::var("FUZZ_SEEDS").unwrap_or("2000..200000".into());
    let (first, end) = seeds.split_once("..").unwrap();
    search(first.parse().unwrap()..end.parse().unwrap());
}

fn search(seeds: Range<u64>) {
    let ((sender, results), all) = (channel(), seeds.clone());
    std::thread::spawn(move || {
        all.into_iter().try_for_each(|seed| {
            HELD.set((0, 0));
            sender.send((catch_unwind(|| case(&mut Random(seed))), HELD.get().1)).ok()
        })
    });
    let (mut failures, mut printed) = (Vec::new(), 0);
    for seed in seeds.clone() {
        match results.recv_timeout(HANG) {
            Ok((_, peak)) if peak > MOST_MEMORY => failures.push(format!("{seed}: {peak} bytes")),
            Ok((Ok(outcome), _)) => printed += u64::from(outcome.is_some()),
            Ok((Err(_), _)) => failures.push(format!("{seed}: a panic")),
            Err(RecvTimeoutError::Timeout) => panic!("seed {seed} hangs, after {failures:?}"),
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    // Damage that always, or never, stops at a parser would test little.
    let count = seeds.end - seeds.start;
    assert!((count / 10..=count - count / 10).contains(&printed), "{printed} of {count} printed");
}

/// The PTX, if the image gets that far.
fn case(random: &mut Random) -> Option<String> {
    let object = random.pick(&*OBJECTS);
    let mut file = object.bytes().to_vec();
    let field = |at: usize| u64::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize;
    let place = match random.below(12) {
        0 => {
            file = random.pick(&BUNDLES).to_vec();
            0..*random.pick(&[40, 320, file.len()])
        }
        // The ELF header with the segments' table; the sections' table; the note; anywhere.
        1 => 0..0x200,
        2 => field(40)..file.len(),
        3 => 0x200..random.pick(object.kernels()).descriptor as usize,
        4 => 0..file.len(),
        _ => return damage_kernel(object, random),
    };
    for _ in 0..=random.below(3) {
        random.damage(&mut file[place.clone()]);
    }
    if random.below(16) == 0 {
        file.truncate(random.below(file.len()));
    }
    _ = code_object::targets(&file);
    _ = code_object::delimit(|length| &file[..length.min(file.len())]);
    let object = code_object::select(&file, &Target::gfx1100()).ok()?;
    let kernel = object.kernels().get(random.below(object.kernels().len().max(1)))?;
    print(&object, &object.load(BASE).ok()?, kernel.descriptor, random)
}

fn damage_kernel(object: &CodeObject, random: &mut Random) -> Option<String> {
    let mut image = object.load(BASE).unwrap();
    let descriptor = random.pick(object.kernels()).descriptor;
    let code = code_of(&image, descriptor);
    let donor = random.pick(&*OBJECTS);
    let donor_image = donor.load(BASE).unwrap();
    let donated = &donor_image[code_of(&donor_image, random.pick(donor.kernels()).descriptor)];
    for _ in 0..=random.below(4) {
        let at = code.start + random.below(code.len() / 4) * 4;
        let place = &mut image[at..at + 8];
        match random.below(8) {
            // The size of the arguments is code-object's to limit, so it is left alone.
            0 => {
                let fields = random.pick(&[0..8, 16..24, 44..60]).clone();
                random.damage(&mut image[descriptor as usize..][fields]);
            }
            1 => random.damage(place),
            // A scalar branch, of any kind, to a place nearby.
            2 => {
                let (opcode, distance) = (32 + random.below(7) as u32, random.below(80) as u16);
                let branch = 0xbf80_0000 | opcode << 16 | u32::from(distance.wrapping_sub(40));
                place[..4].copy_from_slice(&branch.to_le_bytes());
            }
            3 | 4 => {
                let from = &donated[random.below(donated.len() / 4) * 4..];
                let length = from.len().min(*random.pick(&[4, 8]));
                place[..length].copy_from_slice(&from[..length]);
            }
            _ => place[random.below(4)] ^= 1 << random.below(8),
        }
    }
    print(object, &image, descriptor, random)
}

/// From a kernel's entry to its first `s_endpgm`.
fn code_of(image: &[u8], descriptor: u64) -> Range<usize> {
    let entry = rdna::Descriptor::read(image, descriptor).unwrap().entry as usize;
    let mut words = image[entry..].as_chunks().0.iter();
    let last = words.position(|word| u32::from_le_bytes(*word) == 0xbfb0_0000);
    entry..entry + 4 * last.unwrap_or(0) + 4
}

fn print(
    object: &CodeObject,
    image: &[u8],
    descriptor: u64,
    random: &mut Random,
) -> Option<String> {
    let block = *random.pick(&[[256, 1, 1], [8, 8, 1], [5, 3, 1]]);
    let (shape, functions) = (Program::shape(block), &object.function_offsets());
    let source = rdna::Source { image, base: BASE, descriptor, functions };
    let program = match rdna::translate(source, shape) {
        Ok(kernel) => Program::new(kernel, shape, *random.pick(&[7, 9])),
        Err(rdna::Error::Invalid(problem)) => panic!("{problem}"),
        Err(refusal) => {
            assert!(refusal.to_string().contains("at offset 0x"), "{refusal}");
            return None;
        }
    };
    let launch = Launch { block, ..Launch::default() };
    let interface = program.interface();
    Some(program.print(interface.prepare(&launch, &mut vec![0; interface.param_bytes()])))
}

/// SplitMix64, so that a seed means the same in every version of everything.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, end: usize) -> usize {
        self.next() as usize % end
    }

    fn pick<'a, T>(&mut self, list: &'a [T]) -> &'a T {
        &list[self.below(list.len())]
    }

    /// Changes one aligned field, often to a value at the edge of its range.
    fn damage(&mut self, bytes: &mut [u8]) {
        let width = 1 << self.below(4);
        let at = self.below(bytes.len() / width) * width;
        let field = &mut bytes[at..at + width];
        let old = field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let bit = 1 << self.below(8 * width);
        let values = [0, u64::MAX, bit, bit - 1, old ^ bit, old.wrapping_add(1), self.next()];
        field.copy_from_slice(&self.pick(&values).to_le_bytes()[..width]);
    }
}

thread_local! {
    /// The bytes that this thread has allocated and not freed, and the most that they have been.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

fn count(change: isize) {
    HELD.with(|held| held.update(|(now, peak)| (now + change, peak.max(now + change))));
}

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(start, layout) }
    }
}
