//! Writes a clang offload bundle: a table of named entries, then their contents.

use code_object::Target;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// Clang's bundles start with an empty entry for the host.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";
/// What clang aligns HIP's code objects to.
const ALIGNMENT: usize = 4096;

/// A bundle of these code objects.
pub(crate) fn join<'a>(objects: impl Iterator<Item = (&'a Target, &'a [u8])>) -> Vec<u8> {
    let devices =
        objects.map(|(target, code)| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), code));
    let entries: Vec<_> = [(HOST.to_owned(), &[][..])].into_iter().chain(devices).collect();
    let table_size = MAGIC.len() + 8 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();

    let number = |value: usize| (value as u64).to_le_bytes();
    let mut table = [MAGIC, &number(entries.len())].concat();
    let mut bundle = vec![0; table_size];
    for (id, code) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        table.extend([bundle.len(), code.len(), id.len()].into_iter().flat_map(number));
        table.extend(id.as_bytes());
        bundle.extend(code);
    }
    bundle[..table_size].copy_from_slice(&table);
    bundle
}
