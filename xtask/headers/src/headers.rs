//! Which headers `hip-sys` covers, and how their declarations get their Rust names.

use std::process::Command;

use anyhow::{Context, Result, bail};
use bindgen::Builder;
use xtask::process::Run;
use xtask::sdk::Sdk;
use xtask::workspace;

use crate::model::{Field, Kind, Model, Type};
use crate::parse;

/// One library's headers.
pub(crate) struct Headers {
    /// Their folder under `include/`.
    pub(crate) folder: &'static str,
    files: &'static [&'static str],
    /// A declaration is left out if its name contains one of these.
    left_out: &'static [&'static str],
}

pub(crate) const HIP: Headers = Headers {
    folder: "hip",
    files: &[
        "hip_runtime_api.h",
        "hip_deprecated.h",
        "hip_gl_interop.h",
        "hiprtc.h",
        "library_types.h",
    ],
    // These macros steer the compiler; they are not values of the API.
    left_out: &[
        "__HIP_",
        "__HOST_DEVICE__",
        "__forceinline__",
        "HIP_DEPRECATED_MSG",
        "_API",
        "GENERIC_GRID_LAUNCH",
    ],
};

pub(crate) const HSA: Headers = Headers {
    folder: "hsa",
    files: &[
        "hsa.h",
        "hsa_ext_amd.h",
        "hsa_ext_image.h",
        "hsa_ven_amd_loader.h",
        "amd_hsa_signal.h",
        "amd_hsa_queue.h",
    ],
    // Profilers, the neural processor, direct storage, and the title of a document.
    left_out: &[
        "_pcs_",
        "pc_sampling",
        "perf_sample",
        "aie_ert",
        "ais_file",
        "AMD_HSA_ABI_VERSION",
    ],
};

/// Field names for the unions that C leaves anonymous. Any other such union only gives a second
/// view of its first member, which takes its place.
pub(crate) const ANONYMOUS_UNIONS: &[(&str, &str)] = &[
    ("hipGraphNodeParams", "params"),
    ("hipStreamMemOpWaitValueParams_t", "value"),
    ("hipStreamMemOpWriteValueParams_t", "value"),
    ("hsa_amd_event_t", "info"),
];

impl Headers {
    /// C source that includes the headers.
    pub(crate) fn source(&self) -> String {
        let includes = self.files.iter().map(|file| format!("#include <{}/{file}>\n", self.folder));
        format!("#define __HIP_PLATFORM_AMD__\n{}", includes.collect::<String>())
    }

    /// The headers after the C preprocessor, with their `#define` lines kept.
    pub(crate) fn preprocess(&self, sdk: &Sdk) -> Result<String> {
        let file = workspace::target(format!("abi/{}.h", self.folder));
        let _lock = workspace::lock(&file)?;
        workspace::write(&file, self.source())?;
        Command::new("cc").args(["-E", "-dD", "-I"]).arg(sdk.include()).arg(file).read()
    }

    pub(crate) fn read(&self, sdk: &Sdk) -> Result<Model> {
        let files = format!(".*/include/{}/.*", self.folder);
        let mut model = run_bindgen(sdk, &self.source(), |builder| builder.allowlist_file(files))?;
        let is_kept = |name: &str| !self.left_out.iter().any(|part| name.contains(part));
        model.items.retain(|item| is_kept(&item.name));
        prefer_typedef_names(&mut model);
        name_nested_records(&mut model)?;
        dissolve_anonymous_enums(&mut model);
        if self.folder == HIP.folder {
            for (name, body) in macros(&self.preprocess(sdk)?) {
                if is_kept(name) && model.get(name).is_none() {
                    add_macro(&mut model, name, body)?;
                }
            }
        }
        Ok(model)
    }
}

/// The functions that only `hip_ext.h`, which is C++, and our own header declare.
pub(crate) fn extension_functions(sdk: &Sdk) -> Result<Model> {
    let ours = workspace::own_include().join("hip_ext_rust.h");
    let source =
        format!("#define __HIP_PLATFORM_AMD__\n#include <hip/hip_ext.h>\n#include {ours:?}\n");
    run_bindgen(sdk, &source, |builder| {
        builder.clang_arg("-xc++").allowlist_function("hip(Ext|Hcc).*").allowlist_recursively(false)
    })
}

fn run_bindgen(sdk: &Sdk, source: &str, select: impl FnOnce(Builder) -> Builder) -> Result<Model> {
    let builder = bindgen::builder()
        .header_contents("headers.h", source)
        .clang_args(["-w", &format!("-I{}", sdk.include().display())])
        .generate_comments(false)
        .prepend_enum_name(false)
        .disable_nested_struct_naming()
        .formatter(bindgen::Formatter::None);
    parse::bindings(&select(builder).generate()?.to_string())
}

/// After `typedef struct name_st {..} name;` the type is `name`, and the tag an alias of it.
fn prefer_typedef_names(model: &mut Model) {
    for item in model.items.clone() {
        let Kind::Alias(Type::Named(tag)) = &item.kind else { continue };
        let is_tag = ["_st", "_s", "_e", "_enum", "_union"].iter().any(|end| tag.ends_with(end))
            || *tag == format!("{}_t", item.name)
            || item.name == format!("{tag}_t");
        if is_tag && matches!(model.get(tag), Some(Kind::Record(_) | Kind::Enum { .. })) {
            model.rename(&item.name, "");
            model.rename(tag, &item.name);
            if let Some(alias) = model.items.iter_mut().find(|alias| alias.name.is_empty()) {
                alias.name.clone_from(tag);
            }
            model.rename("", &item.name);
        }
    }
}

/// A record with no name is called after the field that holds it, as in `hipResourceDesc_res`.
fn name_nested_records(model: &mut Model) -> Result<()> {
    let is_unnamed = |name: &str| name.contains("_bindgen_ty_");
    loop {
        let next = model.items.iter().filter(|item| !is_unnamed(&item.name)).find_map(|item| {
            let Kind::Record(record) = &item.kind else { return None };
            let index = record.fields.iter().position(|f| f.ty.name().is_some_and(is_unnamed))?;
            Some((item.name.clone(), record.clone(), index))
        });
        let Some((owner, mut record, index)) = next else { return Ok(()) };
        let end = record.fields.get(index + 1).map_or(record.size, |next| next.offset);
        let field = &mut record.fields[index];
        let nested = field.ty.to_string();
        let Some(Kind::Record(inner)) = model.get_mut(&nested) else { bail!("no record {nested}") };

        if field.name.starts_with("__bindgen_anon") {
            // `bindgen` gives no offset for these. If padding follows one, its pin won't compile.
            field.offset = if record.is_union { 0 } else { end - inner.size };
            if let Some((_, name)) = ANONYMOUS_UNIONS.iter().find(|(name, _)| *name == owner) {
                field.name = (*name).into();
            }
        }
        if field.name.starts_with("__bindgen_anon") {
            let (count, base) = (if inner.is_union { 1 } else { usize::MAX }, field.offset);
            let moved = |field: &Field| Field { offset: base + field.offset, ..field.clone() };
            record.fields.splice(index..=index, inner.fields.iter().take(count).map(moved));
            model.remove(&nested);
        } else {
            let name = format!("{}_{}", owner.trim_end_matches("_t"), field.name);
            inner.owner = Some(owner.clone());
            field.ty = Type::Named(name.clone());
            model.rename(&nested, &name);
        }
        *model.get_mut(&owner).context("the owner is gone")? = Kind::Record(record);
    }
}

fn dissolve_anonymous_enums(model: &mut Model) {
    for item in model.items.clone().iter().filter(|item| item.name.starts_with("_bindgen_ty_")) {
        if let Some(Kind::Enum { repr, values }) = model.remove(&item.name) {
            for (name, value) in values {
                let (ty, value) = (Type::Named(repr.clone()), format!("{value:#x}"));
                model.push(name, Kind::Constant { ty, value });
            }
        }
    }
}

/// The name and body of every macro in HIP's headers that has a body and no parameters.
fn macros(preprocessed: &str) -> Vec<(&str, &str)> {
    let mut in_hip = false;
    let mut found = Vec::new();
    for line in preprocessed.lines() {
        if line.starts_with("# ") {
            in_hip = line.contains("/include/hip/");
        } else if let Some((name, body)) =
            line.strip_prefix("#define ").and_then(|d| d.split_once(' '))
            && in_hip
            && !name.contains('(')
            && !body.trim().is_empty()
        {
            found.push((name, body.trim()));
        }
    }
    found
}

/// Adds a macro that `bindgen` cannot evaluate: a cast, or another name for something.
fn add_macro(model: &mut Model, name: &str, body: &str) -> Result<()> {
    if let Some((ty, value)) = body.strip_prefix("((").and_then(|cast| cast.split_once(')')) {
        let value = value.trim_end_matches(')');
        let address = format!("core::ptr::without_provenance_mut({value})");
        let named = |name: &str| Type::Named(name.into());
        let (ty, value) = match ty {
            "int" => (named("i32"), value.into()),
            "void*" => (Type::Pointer { mutable: true, to: Box::new(named("c_void")) }, address),
            handle => (named(handle), address),
        };
        model.push(name, Kind::Constant { ty, value });
        return Ok(());
    }
    match model.get(body) {
        Some(Kind::Function(_)) => {
            model.redirections.push((name.into(), body.into()));
            return Ok(());
        }
        Some(Kind::Record(_) | Kind::Enum { .. } | Kind::Alias(_)) => {
            model.push(name, Kind::Alias(Type::Named(body.into())));
            return Ok(());
        }
        _ => {}
    }
    for item in &mut model.items {
        if let Kind::Enum { values, .. } = &mut item.kind
            && let Some(&(_, value)) = values.iter().find(|(other, _)| other == body)
        {
            values.push((name.into(), value));
            return Ok(());
        }
    }
    bail!("the macro {name} ({body}) is of a new kind")
}
