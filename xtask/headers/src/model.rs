//! What a set of C headers declares, under the names that `hip-sys` gives it.

use std::fmt;

/// A C type, in Rust's spelling.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Named(String),
    Pointer {
        mutable: bool,
        to: Box<Type>,
    },
    Array(Box<Type>, usize),
    /// A function pointer, which may be null.
    Callback(Box<Signature>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<(String, Type)>,
    pub(crate) result: Option<Type>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) offset: usize,
}

/// A struct or a union.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub(crate) is_union: bool,
    pub(crate) size: usize,
    pub(crate) align: usize,
    /// Whether its alignment is more than its fields need.
    pub(crate) over_aligned: bool,
    pub(crate) fields: Vec<Field>,
    /// The record that declares this one, if C gives it no name.
    pub(crate) owner: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Record(Record),
    /// A struct of one-bit fields, lowest first.
    Bits(Vec<String>),
    /// A struct that is declared and never defined.
    Opaque,
    Enum {
        repr: String,
        values: Vec<(String, i64)>,
    },
    Alias(Type),
    /// `value` is a Rust expression.
    Constant {
        ty: Type,
        value: String,
    },
    Function(Signature),
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

/// Every declaration, in the headers' order.
#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(crate) items: Vec<Item>,
    /// Macros that stand for a function: each one's name, and the function's.
    pub(crate) redirections: Vec<(String, String)>,
}

impl Model {
    pub(crate) fn get(&self, name: &str) -> Option<&Kind> {
        self.items.iter().find(|item| item.name == name).map(|item| &item.kind)
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut Kind> {
        self.items.iter_mut().find(|item| item.name == name).map(|item| &mut item.kind)
    }

    pub(crate) fn push(&mut self, name: impl ToString, kind: Kind) {
        self.items.push(Item { name: name.to_string(), kind });
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Kind> {
        let index = self.items.iter().position(|item| item.name == name)?;
        Some(self.items.remove(index).kind)
    }

    /// Renames a type, and every use of it.
    pub(crate) fn rename(&mut self, old: &str, new: &str) {
        let rename = |name: &mut String| {
            if name == old {
                new.clone_into(name);
            }
        };
        for item in &mut self.items {
            rename(&mut item.name);
            match &mut item.kind {
                Kind::Record(record) => {
                    record.owner.iter_mut().for_each(rename);
                    record.fields.iter_mut().for_each(|field| field.ty.each_name(&rename));
                }
                Kind::Alias(ty) | Kind::Constant { ty, .. } => ty.each_name(&rename),
                Kind::Function(signature) => signature.each_name(&rename),
                Kind::Bits(_) | Kind::Opaque | Kind::Enum { .. } => {}
            }
        }
    }
}

impl Type {
    pub(crate) fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }

    fn each_name(&mut self, visit: &dyn Fn(&mut String)) {
        match self {
            Self::Named(name) => visit(name),
            Self::Pointer { to: inner, .. } | Self::Array(inner, _) => inner.each_name(visit),
            Self::Callback(signature) => signature.each_name(visit),
        }
    }
}

impl Signature {
    fn each_name(&mut self, visit: &dyn Fn(&mut String)) {
        let parameters = self.parameters.iter_mut().map(|(_, ty)| ty);
        parameters.chain(&mut self.result).for_each(|ty| ty.each_name(visit));
    }
}

impl Field {
    /// The field's name in C, where Rust's keywords are free.
    pub(crate) fn c_name(&self) -> &str {
        let keyword = |name: &&str| ["type", "fn"].contains(name);
        self.name.strip_suffix('_').filter(keyword).unwrap_or(&self.name)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(fixed_width(name)),
            Self::Pointer { mutable: true, to } => write!(f, "*mut {to}"),
            Self::Pointer { mutable: false, to } => write!(f, "*const {to}"),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Callback(signature) => write!(f, "Option<{signature}>"),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> =
            self.parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        write!(f, "unsafe extern \"C\" fn({})", parameters.join(", "))?;
        self.result.iter().try_for_each(|result| write!(f, " -> {result}"))
    }
}

/// C's integers on x86-64 Linux, the one platform that `hip-sys` describes.
fn fixed_width(name: &str) -> &str {
    match name {
        "c_uchar" => "u8",
        "c_short" => "i16",
        "c_ushort" => "u16",
        "c_int" => "i32",
        "c_uint" => "u32",
        "c_long" | "c_longlong" => "i64",
        "c_ulong" | "c_ulonglong" => "u64",
        other => other,
    }
}
