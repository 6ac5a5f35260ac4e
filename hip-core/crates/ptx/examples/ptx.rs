//! Prints the PTX of a gfx1100 kernel, as it runs on aligned arguments.
//!
//! Usage: `ptx FILE [KERNEL [THREADS]]`, where `KERNEL` is any part of a name, and `THREADS` is the
//! size of a one-row block. Each kernel is a module of its own, and starts with a comment.

use std::error::Error;

use ptx::{Launch, Program};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let file = std::fs::read(args.next().ok_or("usage: ptx FILE [KERNEL [THREADS]]")?)?;
    let wanted = args.next().unwrap_or_default();
    let block = [args.next().map_or(Ok(256), |threads| threads.parse())?, 1, 1];

    let object = code_object::select(&file, &code_object::Target::gfx1100())?;
    let base = 0x7f00_0000_0000;
    let image = object.load(base)?;
    let functions = object.function_offsets();
    for kernel in object.kernels().iter().filter(|kernel| kernel.name.contains(&wanted)) {
        let shape = Program::shape(block);
        let source = rdna::Source {
            image: &image,
            base,
            descriptor: kernel.descriptor,
            functions: &functions,
        };
        match rdna::translate(source, shape) {
            Ok(translated) => {
                let program = Program::new(translated, shape, 9);
                let launch = Launch { block, ..Launch::default() };
                let interface = program.interface();
                let variant = interface.prepare(&launch, &mut vec![0; interface.param_bytes()]);
                println!("// {}\n{}", kernel.name, program.print(variant));
            }
            Err(error) => eprintln!("{}: {error}", kernel.name),
        }
    }
    Ok(())
}
