//! Products of matrices.

use rdna::ir::matrix::{Factors, SIDE, SUMS};
use rdna::ir::{LANES, eval};

use super::*;

/// The bits of a small integer as an element of `factors`, and what they mean for `A` or for `B`.
fn element(factors: Factors, side: usize, number: i8) -> (u32, i32) {
    let real = f32::from(number).to_bits();
    match factors {
        Factors::F16 => {
            (eval::convert(Number::F32, Number::F16, real.into()) as u32, number.into())
        }
        Factors::Bf16 => (real >> 16, number.into()),
        Factors::Bytes { signed } if signed[side] => ((number as u8).into(), number.into()),
        Factors::Bytes { .. } => ((number as u8).into(), (number as u8).into()),
    }
}

#[test]
fn each_kind_of_product_is_exact_on_small_integers() {
    let mut random = Random(7);
    for factors in Factors::ALL {
        // The first words of memory are the result, and the factors follow.
        let mut memory = vec![[0; LANES]; SUMS + 2 * factors.words()];
        let mut numbers = [[[0; SIDE]; SIDE]; 2];
        let width = 32 * factors.words() / SIDE;
        for (at, number) in numbers.as_flattened_mut().as_flattened_mut().iter_mut().enumerate() {
            let (side, lane, low) = (at / SIDE / SIDE, at / SIDE % SIDE, at % SIDE * width);
            let bits;
            (bits, *number) = element(factors, side, random.bits() as i8);
            let word = &mut memory[SUMS + side * factors.words() + low / 32];
            word[lane] |= bits << (low % 32);
            word[lane + SIDE] = word[lane];
        }
        let encode = |sum: i32| if width == 8 { sum as u32 } else { (sum as f32).to_bits() };

        let mut builder = Builder::new();
        let lane = builder.input(Input::LaneId);
        let addresses = Vec::from_iter((0..memory.len()).map(|word| {
            let index = builder.by(Binary::Add, lane, (word * LANES) as u64);
            builder.element(index)
        }));
        let loads = addresses[SUMS..].iter().map(|&at| builder.load_word(Space::Global, at));
        let mut args = Vec::from_iter(loads);
        args.extend([builder.word(encode(-3)); SUMS]);
        let product = builder.op(Op::Matrix(factors), Factors::RESULT, &args);
        for (word, &address) in builder.parts(product, SUMS as u8).into_iter().zip(&addresses) {
            builder.store_word(Space::Global, address, word);
        }

        let [rows, columns] = numbers;
        let dot = |row: &[i32], column: &[i32]| {
            row.iter().zip(column).fold(-3, |sum, (a, b)| sum + a * b)
        };
        let expected = rows.map(|row| columns.map(|column| encode(dot(&row, &column))));
        for host in hosts() {
            let device = Device::new(memory.concat());
            device.run(&builder, host, &one_group(LANES as u32)).unwrap();
            assert_eq!(
                device.words[..SIDE * SIDE],
                *expected.as_flattened(),
                "{factors:?}, {host:?}"
            );
        }
    }
}
