//! Turns each declaration of the headers into facts that the Rust side must agree with.

use std::collections::HashSet;

use crate::bindings::is_vector;
use crate::headers::ANONYMOUS_UNIONS;
use crate::model::{Kind, Model, Record, Signature};

/// A number, as an expression of each language.
pub(crate) struct Number {
    pub(crate) label: String,
    pub(crate) c: String,
    pub(crate) rust: String,
}

/// A type: a Rust expression that gives the name of ours, and the headers' in Rust's spelling.
pub(crate) struct SameType {
    pub(crate) label: String,
    pub(crate) ours: String,
    pub(crate) theirs: String,
}

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) numbers: Vec<Number>,
    /// The numbers to take from C++, where it differs from C.
    pub(crate) cpp_numbers: Vec<Number>,
    pub(crate) types: Vec<SameType>,
}

/// A record that C can name, and the way from it to one of its parts.
#[derive(Clone)]
struct Path {
    c_root: String,
    rust_root: String,
    c: Vec<String>,
    rust: Vec<String>,
}

impl Facts {
    /// Adds every type and constant of `model`. `preprocessed` is the text that it came from.
    pub(crate) fn add_declarations(&mut self, model: &Model, preprocessed: &str) {
        let words: Vec<_> =
            preprocessed.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let pairs: HashSet<_> = words.windows(2).map(|pair| (pair[0], pair[1])).collect();
        for item in &model.items {
            let name = item.name.as_str();
            let tag =
                ["struct", "union", "enum"].into_iter().find(|tag| pairs.contains(&(tag, name)));
            let c_type = tag.map_or(name.into(), |tag| format!("{tag} {name}"));
            match &item.kind {
                Kind::Record(record) if record.owner.is_none() => {
                    let first = self.numbers.len();
                    self.add_layout(&c_type, name);
                    let path =
                        Path { c_root: c_type, rust_root: name.into(), c: vec![], rust: vec![] };
                    self.add_fields(model, name, record, &path);
                    if is_vector(name) {
                        self.cpp_numbers.extend(self.numbers.drain(first..));
                    }
                }
                Kind::Bits(bits) => {
                    self.add_layout(&c_type, name);
                    for bit in bits {
                        let c =
                            format!("(union {{ {c_type} b; unsigned n; }}) {{ .b.{bit} = 1 }}.n");
                        self.add_number(
                            format!("{name}.{bit}"),
                            c,
                            format!("{name}::{bit}.bits()"),
                        );
                    }
                }
                // ROCr's enums are plain integers, and HIP's are newtypes.
                Kind::Enum { values, .. } => {
                    self.add_layout(&c_type, name);
                    for (value, _) in values {
                        let rust = if name.to_lowercase().starts_with("hip") {
                            format!("{name}::{value}.0")
                        } else {
                            value.clone()
                        };
                        self.add_number(value.clone(), value.clone(), rust);
                    }
                }
                Kind::Constant { ty, .. } => {
                    self.add_type(name, format!("type_name_of_val(&{name})"), ty);
                    if !identifies_a_build(name) {
                        self.add_number(name.into(), name.into(), name.into());
                    }
                }
                Kind::Alias(ty) => self.add_type(name, format!("type_name::<{name}>()"), ty),
                Kind::Opaque => self.add_type(name, format!("type_name::<{name}>()"), name),
                Kind::Record(_) | Kind::Function(_) => {}
            }
        }
    }

    /// Adds that the Rust function at `path` has the signature of the C function `name`.
    pub(crate) fn add_function(&mut self, name: &str, path: &str, signature: &Signature) {
        let parameters = "_, ".repeat(signature.parameters.len());
        let pointer = format!("{path} as unsafe extern \"C\" fn({parameters}) -> _");
        self.add_type(name, format!("type_name_of_val(&({pointer}))"), signature);
    }

    /// Adds that `owner` has a field of this type.
    pub(crate) fn add_field_type(&mut self, owner: &str, field: &str, ty: impl ToString) {
        let ours = format!("type_of_field(|it: &{owner}| unsafe {{ &it.{field} }})");
        self.add_type(&format!("{owner}.{field}"), ours, ty);
    }

    fn add_layout(&mut self, c_type: &str, name: &str) {
        let size = (format!("sizeof({c_type})"), format!("size_of::<{name}>()"));
        self.add_number(format!("the size of {name}"), size.0, size.1);
        let align = (format!("__alignof__({c_type})"), format!("align_of::<{name}>()"));
        self.add_number(format!("the alignment of {name}"), align.0, align.1);
    }

    fn add_fields(&mut self, model: &Model, name: &str, record: &Record, parent: &Path) {
        for field in &record.fields {
            self.add_field_type(name, &field.name, &field.ty);
            let mut path = parent.clone();
            path.rust.push(field.name.clone());
            if !ANONYMOUS_UNIONS.contains(&(name, &field.name)) {
                path.c.push(field.c_name().into());
                let Path { c_root, rust_root, .. } = &path;
                let (c, rust) = (path.c.join("."), path.rust.join("."));
                self.add_number(
                    format!("the offset of {rust_root}.{rust}"),
                    format!("__builtin_offsetof({c_root}, {c})"),
                    format!("offset_of!({rust_root}, {rust})"),
                );
                self.add_number(
                    format!("the size of {rust_root}.{rust}"),
                    format!("sizeof((({c_root}*)0)->{c})"),
                    format!("size_of_field(|it: &{rust_root}| unsafe {{ &it.{rust} }})"),
                );
            }
            if let Some(inner) = field.ty.name()
                && let Some(Kind::Record(nested)) = model.get(inner)
                && nested.owner.is_some()
            {
                self.add_fields(model, inner, nested, &path);
            }
        }
    }

    fn add_number(&mut self, label: String, c: String, rust: String) {
        self.numbers.push(Number { label, c, rust });
    }

    fn add_type(&mut self, subject: &str, ours: String, theirs: impl ToString) {
        let label = format!("the type of {subject}");
        self.types.push(SameType { label, ours, theirs: theirs.to_string() });
    }
}

/// These differ between builds of HIP 7.2.
fn identifies_a_build(name: &str) -> bool {
    name.starts_with("HIP_VERSION") && !name.ends_with("_MAJOR") && !name.ends_with("_MINOR")
}
