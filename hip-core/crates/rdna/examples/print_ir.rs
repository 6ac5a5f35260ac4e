//! Prints the IR of a code object's kernels, and how long each took to translate.
//!
//! Usage: `print_ir FILE [PART OF A NAME [BLOCK WIDTH]]`

use std::error::Error;
use std::time::Instant;

use code_object::Target;
use rdna::{Shape, Source};

/// Far from the small numbers in an image, which would otherwise pass for addresses.
const BASE: u64 = 0x7f00_0000_0000;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let file = std::fs::read(args.next().ok_or("usage: print_ir FILE [NAME [BLOCK WIDTH]]")?)?;
    let wanted = args.next().unwrap_or_default();
    let shape = Shape::of_block([args.next().map_or(Ok(256), |width| width.parse())?, 1, 1]);

    let object = code_object::select(&file, &Target::gfx1100())?;
    let image = object.load(BASE)?;
    let functions = object.function_offsets();
    for kernel in object.kernels().iter().filter(|kernel| kernel.name.contains(&wanted)) {
        let source = Source {
            image: &image,
            base: BASE,
            descriptor: kernel.descriptor,
            functions: &functions,
        };
        let start = Instant::now();
        match rdna::translate(source, shape) {
            Ok(rdna::Kernel { function, .. }) => {
                let (nodes, time) = (function.nodes.len(), start.elapsed());
                println!("kernel {}: {nodes} nodes in {time:.1?}\n{function}", kernel.name);
            }
            Err(error) => println!("kernel {}: error: {error}", kernel.name),
        }
    }
    Ok(())
}
