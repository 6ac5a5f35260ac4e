//! What translation makes of compiled kernels, and of damaged ones.
//!
//! That the results compute the right values is checked by running `tests/programs/device`.

use code_object::Target;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rdna::ir::{Binary, Fence, Float, Input, Node, Op, Space, Terminator, Type, Value};
use rdna::{Class, Descriptor, Error, Kernel, Shape, Source};

const BASE: u64 = 0x7f00_0000_0000;
const NAMES: [&str; 8] =
    ["guarded", "exact", "divergent", "rows", "publish", "calls", "recursion", "pointers"];

/// A kernel of `patterns.hip` in its loaded image.
struct Loaded {
    image: Vec<u8>,
    descriptor: u64,
    functions: Vec<u64>,
}

impl Loaded {
    fn new(name: &str) -> Self {
        let bundle = include_bytes!("kernels/patterns.hipfb");
        let object = code_object::select(bundle, &Target::gfx1100()).unwrap();
        Self {
            image: object.load(BASE).unwrap(),
            descriptor: object
                .kernels()
                .iter()
                .find(|kernel| kernel.name == name)
                .unwrap()
                .descriptor,
            functions: object.function_offsets(),
        }
    }

    fn entry(&self) -> u32 {
        Descriptor::read(&self.image, self.descriptor).unwrap().entry
    }

    /// Overwrites the code from word number `index` of the kernel.
    fn patched(mut self, index: usize, words: &[u32]) -> Self {
        let start = self.entry() as usize + 4 * index;
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.image[start..][..bytes.len()].copy_from_slice(&bytes);
        self
    }

    fn translate(&self, width: u32) -> Result<Kernel, Error> {
        let Self { image, descriptor, functions } = self;
        rdna::translate(
            Source { image, base: BASE, descriptor: *descriptor, functions },
            Shape::of_block([width, 1, 1]),
        )
    }
}

fn kernel(name: &str, width: u32) -> Kernel {
    Loaded::new(name).translate(width).unwrap()
}

fn nodes(kernel: &Kernel, wanted: impl Fn(Op) -> bool) -> Vec<&Node> {
    kernel.function.nodes.iter().filter(|node| wanted(node.op)).collect()
}

fn has_switch(kernel: &Kernel) -> bool {
    kernel.function.blocks.iter().any(|block| matches!(block.terminator, Terminator::Switch { .. }))
}

#[test]
fn a_guarded_store_keeps_no_merge_and_no_mask_word() {
    for width in [64, 50] {
        let kernel = kernel("guarded", width);
        let leftovers = nodes(&kernel, |op| matches!(op, Op::Select | Op::Ballot | Op::LaneBit));
        assert!(leftovers.is_empty(), "{}", kernel.function);
        assert_eq!(
            nodes(&kernel, |op| op == Op::Input(Input::Live)).len(),
            usize::from(width == 50)
        );
    }
}

#[test]
fn arguments_are_inputs_and_addresses_are_64_bit_sums() {
    let kernel = kernel("guarded", 64);
    assert!(nodes(&kernel, |op| op == Op::Input(Input::KernargAddress)).is_empty());
    let accesses = nodes(&kernel, Op::is_masked);
    assert_eq!(accesses.len(), 2);
    for access in accesses {
        let address = &kernel.function[access.args[1]];
        assert_eq!((address.op, address.ty), (Op::Binary(Binary::Add), Type::B64));
    }
}

#[test]
fn division_and_square_root_sequences_become_single_operations() {
    let kernel = kernel("exact", 64);
    let mut floats: Vec<_> = nodes(&kernel, |op| matches!(op, Op::Float(_)))
        .iter()
        .map(|node| (node.op, node.ty))
        .collect();
    floats.sort_by_key(|&(op, ty)| (ty.bits(), op == Op::Float(Float::Div)));
    let (root, quotient) = (Op::Float(Float::ExactSqrt), Op::Float(Float::Div));
    assert_eq!(floats, [(root, Type::B32), (quotient, Type::B32), (quotient, Type::B64)]);
}

#[test]
fn every_lane_is_active_again_after_a_divergent_loop() {
    let kernel = kernel("divergent", 64);
    let store = nodes(&kernel, |op| matches!(op, Op::Store(_)))[0];
    assert_eq!(kernel.function.constant(store.args[0]), Some(1), "{}", kernel.function);
    let phis = kernel.function.blocks.iter().flat_map(|block| &block.phis);
    assert_eq!(phis.filter(|&&phi| kernel.facts.class(phi) == Class::Mask).count(), 1);
}

#[test]
fn addresses_are_affine_or_uniform_only_when_rows_are_whole_waves() {
    let lds_classes = |width| {
        let kernel = kernel("rows", width);
        let in_lds =
            |op| matches!(op, Op::Load(access) | Op::Store(access) if access.space == Space::Lds);
        nodes(&kernel, in_lds)
            .iter()
            .map(|node| kernel.facts.class(node.args[1]))
            .collect::<Vec<_>>()
    };
    assert_eq!(lds_classes(64), [Class::Affine { stride: 4 }, Class::Uniform]);
    assert_eq!(lds_classes(48), [Class::Varying; 2]);
}

#[test]
fn memory_order_survives() {
    let kernel = kernel("publish", 64);
    let effects: Vec<_> = nodes(&kernel, Op::is_effect).iter().map(|node| node.op).collect();
    assert!(matches!(effects[0], Op::Load(access) if access.coherent), "{effects:?}");
    assert!(effects[1..3].contains(&Op::Fence(Fence::AcquireDevice)), "{effects:?}");
    assert!(
        matches!(effects[3..], [Op::Store(_), Op::Fence(Fence::Release), Op::Store(_)]),
        "{effects:?}"
    );
}

#[test]
fn direct_calls_are_inlined_and_recursion_switches_on_its_return_address() {
    assert!(!has_switch(&kernel("calls", 64)));
    assert!(has_switch(&kernel("recursion", 64)));
}

#[test]
fn a_pointer_leads_only_to_functions_whose_address_is_stored_or_passed_on() {
    let loaded = Loaded::new("pointers");
    let function = loaded.translate(64).unwrap().function;
    let cases = function.blocks.iter().filter_map(|block| match &block.terminator {
        Terminator::Switch { cases, .. } => Some(cases.len()),
        _ => None,
    });
    assert_eq!(cases.collect::<Vec<_>>(), [2]);
}

#[test]
fn an_image_operation_lists_coordinates_before_gradients_and_spreads_its_channels() {
    // llvm-mc: v_mov_b32 vN, N for 1 to 7
    //   image_sample_d v[10:11], [v4, v3, v2, v1, v[5:7]], ... dmask:0xa dim:2D_ARRAY
    //   image_store_mip v[10:11], v[1:3], ... dmask:0x5 dim:2D
    let moves = (1..=7).map(|n| 0x7e00_0280 | n << 17 | n);
    let rest = [0xf070_0a15, 0x0800_0a04, 0x0501_0203, 0xf01c_0584, 0x0a01, 0xbfb0_0000];
    let code: Vec<u32> = moves.chain(rest).collect();
    let kernel = Loaded::new("guarded").patched(0, &code).translate(64).unwrap();
    let ops = |values: &[_]| -> Vec<Op> {
        values.iter().map(|&value: &Value| kernel.function[value].op).collect()
    };
    let found: Vec<_> = (kernel.function.nodes.iter())
        .filter_map(|node| match node.op {
            Op::Image(image) => Some(image.operands(&node.args)),
            _ => None,
        })
        .collect();
    let [sample, store] = found[..] else { panic!("{}", kernel.function) };
    assert_eq!(ops(sample.coordinates), [5, 6, 7].map(Op::Const));
    assert_eq!(ops(sample.level), [4, 3, 2, 1].map(Op::Const));
    assert_eq!(ops(store.coordinates), [1, 2].map(Op::Const));
    assert_eq!(ops(store.level), [Op::Const(3)]);
    assert_eq!(ops(store.data), [Op::Part(1), Op::Const(0), Op::Part(3), Op::Const(0)]);
}

#[test]
fn the_descriptor_sets_the_first_rounding() {
    // llvm-mc: v_mov_b32 v1, -1.0; v_add_f32 v1, 0xb0000000, v1; ds_store_b32 v0, v1; s_endpgm
    let code = [0x7e02_02f3, 0x0602_02ff, 0xb000_0000, 0xd834_0000, 0x0100, 0xbfb0_0000];
    for (rounding, sum) in [(0, -1f32), (1, -1.0), (2, (-1f32).next_down()), (3, -1.0)] {
        let mut loaded = Loaded::new("guarded").patched(0, &code);
        loaded.image[loaded.descriptor as usize + 49] |= rounding << 4;
        let kernel = loaded.translate(64).unwrap();
        let stored = nodes(&kernel, Op::is_masked)[0].args[2];
        assert_eq!(kernel.function.constant(stored), Some(sum.to_bits().into()));
    }
}

#[test]
fn an_instruction_that_is_not_implemented_is_named_with_its_offset() {
    // llvm-mc: s_rfe_b64 s[0:1]
    let loaded = Loaded::new("guarded").patched(0, &[0xbf80_0000, 0xbe80_4a00]);
    let message = loaded.translate(64).unwrap_err().to_string();
    assert!(
        message.contains(&format!("s_rfe_b64 at offset {:#x}", loaded.entry() + 4)),
        "{message}"
    );
}

#[test]
fn a_word_that_is_no_instruction_is_shown_with_its_offset() {
    let loaded = Loaded::new("guarded").patched(0, &[0xffff_ffff]);
    assert_eq!(
        loaded.translate(64).unwrap_err(),
        Error::Undecodable { offset: loaded.entry(), word: 0xffff_ffff }
    );
}

#[test]
fn code_that_no_branch_reaches_may_hold_anything() {
    // llvm-mc: s_cmp_eq_u32 0, 0; s_cbranch_scc1 1; (no instruction); s_endpgm
    let loaded =
        Loaded::new("guarded").patched(0, &[0xbf06_8080, 0xbfa2_0001, 0xffff_ffff, 0xbfb0_0000]);
    assert!(loaded.translate(64).unwrap().function.nodes.is_empty());
}

#[test]
fn a_descriptor_outside_the_image_is_refused() {
    let mut loaded = Loaded::new("guarded");
    loaded.descriptor = loaded.image.len() as u64 - 8;
    assert!(loaded.translate(64).unwrap_err().to_string().contains("outside the image"));
}

/// The leading bits of each encoding, and how many there are.
const ENCODINGS: [(u32, u32); 16] = [
    (0, 1),
    (0x3e, 7),
    (0x3f, 7),
    (2, 2),
    (0xb, 4),
    (0x17d, 9),
    (0x17e, 9),
    (0x32, 6),
    (0xcc, 8),
    (0x35, 6),
    (0x35, 6),
    (0x36, 6),
    (0x37, 6),
    (0x38, 6),
    (0x3c, 6),
    (0x3d, 6),
];

fn assert_sound(loaded: &Loaded, width: u32) {
    let result = loaded.translate(width);
    assert!(!matches!(result, Err(Error::Invalid(_))), "{}", result.unwrap_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1100),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn flipped_bits_give_valid_ir_or_an_error(
        name in prop::sample::select(&NAMES[..]),
        flips in prop::collection::vec((0..256usize, 0..8u8), 1..4),
        width in prop::sample::select(&[64, 50][..]),
    ) {
        let mut loaded = Loaded::new(name);
        let entry = loaded.entry() as usize;
        for (byte, bit) in flips {
            loaded.image[entry + byte] ^= 1u8 << bit;
        }
        assert_sound(&loaded, width);
    }

    #[test]
    fn any_instruction_gives_valid_ir_or_an_error(
        (prefix, length) in prop::sample::select(&ENCODINGS[..]),
        words in any::<[u32; 2]>(),
        index in 0..24usize,
    ) {
        let first = prefix << (32 - length) | words[0] >> length;
        assert_sound(&Loaded::new("divergent").patched(index, &[first, words[1]]), 64);
    }
}
