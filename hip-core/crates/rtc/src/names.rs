//! Finds the symbols that name expressions stand for.
//!
//! The source gets a table of the expressions' addresses, which also instantiates the templates
//! among them. In the object file, each slot has a relocation that leads to its symbol.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

const SECTION: &str = ".hiprtc.names";

/// `f`, `&f` and `(f)` are the same expression.
pub(crate) fn normalize(expression: &str) -> &str {
    let expression = expression.trim();
    let enclosed = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    // In `(a)(b)`, the first parenthesis does not match the last.
    let is_whole = |inner: &&str| {
        let step =
            |depth: u32, c| depth.checked_add_signed(i32::from(c == '(') - i32::from(c == ')'));
        inner.chars().try_fold(0, step).is_some()
    };
    match enclosed.filter(is_whole).or(expression.strip_prefix('&')) {
        Some(inner) => normalize(inner),
        None => expression,
    }
}

/// The text to put after the source.
pub(crate) fn table(expressions: &[String]) -> String {
    if expressions.is_empty() {
        return String::new();
    }
    let slot = |expression: &String| {
        // A cast that picks one of several overloads is an address already.
        let is_cast = expression.starts_with('(') || expression.ends_with(')');
        let operator = if is_cast { "" } else { "&" };
        format!("(const void*){operator}{expression},\n")
    };
    format!(
        "\n\n#line 0 \"name expressions\"\n\
         static __attribute__((device, used, section(\"{SECTION}\"))) \
         const void* __hiprtc_names[] = {{\n{}}};\n",
        expressions.iter().map(slot).collect::<String>()
    )
}

/// The symbol of the expression in slot `index` of an object file's table.
pub(crate) fn lowered(object: &[u8], index: usize) -> Option<String> {
    let file = ElfFile64::<LittleEndian>::parse(object).ok()?;
    let table = file.section_by_name(SECTION)?;
    let (_, relocation) = table.relocations().find(|(offset, _)| *offset == 8 * index as u64)?;
    let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
    let mut symbol = file.symbol_by_index(symbol).ok()?;
    // A local symbol is given as an offset into its section.
    if symbol.kind() == SymbolKind::Section {
        let place = (symbol.section_index(), relocation.addend() as u64);
        symbol = file.symbols().find(|other| {
            other.kind() != SymbolKind::Section && (other.section_index(), other.address()) == place
        })?;
    }
    symbol.name().ok().map(String::from)
}

#[test]
fn only_what_surrounds_a_whole_expression_is_dropped() {
    let given = [" &f<int> ", "(&ns::f)", "(void(*)(int))(f)", "static_cast<F>(f)"];
    assert_eq!(given.map(normalize)[..2], ["f<int>", "ns::f"]);
    assert_eq!(given.map(normalize)[2..], given[2..]);
}
