mod bindings;
mod enums;
mod headers;
mod model;
mod parse;
fn main() -> anyhow::Result<()> {
    bindings::generate(&xtask::sdk::Sdk::install()?)
}
