//! Reads `bindgen`'s output into a [`Model`].

use anyhow::{Context, Result, bail};
use quote::ToTokens;

use crate::model::{Field, Kind, Model, Record, Signature, Type};

pub(crate) fn bindings(source: &str) -> Result<Model> {
    let items = syn::parse_file(source)?.items;
    let mut model = Model::default();
    for item in &items {
        match item {
            syn::Item::Struct(item) if item.generics.params.is_empty() => {
                model.push(&item.ident, record(false, &item.attrs, &item.fields)?);
            }
            syn::Item::Union(item) => {
                model.push(&item.ident, record(true, &item.attrs, &item.fields.named)?);
            }
            syn::Item::Type(item) => model.push(&item.ident, Kind::Alias(parse_type(&item.ty)?)),
            // `pub use self::tag as name;` is a typedef of an enum.
            syn::Item::Use(item) => {
                let text = text(&item.tree);
                let words: Vec<_> = text.split(' ').collect();
                let ["self", "::", tag, "as", name] = words[..] else { bail!("unknown {text}") };
                model.push(name, Kind::Alias(Type::Named(tag.into())));
            }
            syn::Item::ForeignMod(block) => {
                for item in &block.items {
                    if let syn::ForeignItem::Fn(function) = item {
                        model.push(&function.sig.ident, Kind::Function(prototype(&function.sig)?));
                    }
                }
            }
            _ => {}
        }
    }
    for item in &items {
        match item {
            syn::Item::Const(item) if item.ident == "_" => layout(&mut model, &item.expr)?,
            syn::Item::Const(item) => constant(&mut model, item)?,
            syn::Item::Impl(item) => bit_fields(&mut model, item),
            _ => {}
        }
    }
    Ok(model)
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

fn number<T: std::str::FromStr>(expression: &syn::Expr) -> Result<T> {
    let text = text(expression).replace(' ', "");
    text.trim_end_matches("usize").parse().ok().with_context(|| format!("{text} is no number"))
}

fn record<'a>(
    is_union: bool,
    attributes: &[syn::Attribute],
    fields: impl IntoIterator<Item = &'a syn::Field>,
) -> Result<Kind> {
    let over_aligned = attributes.iter().any(|attribute| text(attribute).contains("align"));
    let mut record = Record { is_union, over_aligned, ..Record::default() };
    for field in fields {
        let name = text(&field.ident);
        if name == "_unused" {
            return Ok(Kind::Opaque);
        } else if !name.starts_with("__bindgen_padding") {
            record.fields.push(Field { name, ty: parse_type(&field.ty)?, offset: 0 });
        }
    }
    Ok(Kind::Record(record))
}

/// Reads assertions such as `["Size of T"][size_of::<T>() - 16usize];`.
fn layout(model: &mut Model, block: &syn::Expr) -> Result<()> {
    let syn::Expr::Block(block) = block else { bail!("unknown constant {}", text(block)) };
    for statement in &block.block.stmts {
        let syn::Stmt::Expr(syn::Expr::Index(assertion), _) = statement else { continue };
        let syn::Expr::Binary(difference) = &*assertion.index else { continue };
        let value = number(&difference.right)?;
        let label = text(&assertion.expr);
        let label = label.trim_matches(['[', ']', '"']);
        let subject = label.rsplit(' ').next().unwrap_or(label);
        let (name, field) = subject.split_once("::").unwrap_or((subject, ""));
        let Some(Kind::Record(record)) = model.get_mut(name) else { continue };
        if label.starts_with("Size") {
            record.size = value;
        } else if label.starts_with("Alignment") {
            record.align = value;
        } else if let Some(field) = record.fields.iter_mut().find(|other| other.name == field) {
            field.offset = value;
        }
    }
    Ok(())
}

/// `bindgen` writes an enum as an alias of an integer, and constants of that alias.
fn constant(model: &mut Model, item: &syn::ItemConst) -> Result<()> {
    if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::ByteStr(bytes), .. }) = &*item.expr {
        let value = format!("c{:?}", String::from_utf8(bytes.value())?.trim_end_matches('\0'));
        let ty = Type::Named("&core::ffi::CStr".into());
        model.push(&item.ident, Kind::Constant { ty, value });
        return Ok(());
    }
    let ty = parse_type(&item.ty)?;
    let value = number(&item.expr)?;
    match ty.name().and_then(|name| model.get_mut(name)) {
        Some(Kind::Enum { values, .. }) => values.push((item.ident.to_string(), value)),
        Some(kind) => {
            let Kind::Alias(repr) = kind else { bail!("{ty} is not an integer") };
            let values = vec![(item.ident.to_string(), value)];
            *kind = Kind::Enum { repr: repr.to_string(), values };
        }
        None => model.push(&item.ident, Kind::Constant { ty, value: format!("{value:#x}") }),
    }
    Ok(())
}

/// The parameters of `new_bitfield_1` are a struct's bit fields.
fn bit_fields(model: &mut Model, block: &syn::ItemImpl) {
    for item in &block.items {
        if let syn::ImplItem::Fn(function) = item
            && function.sig.ident == "new_bitfield_1"
            && let Ok(signature) = prototype(&function.sig)
            && let Some(kind) = model.get_mut(&text(&block.self_ty))
        {
            *kind = Kind::Bits(signature.parameters.into_iter().map(|(name, _)| name).collect());
        }
    }
}

fn prototype(function: &syn::Signature) -> Result<Signature> {
    let parameters = function.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(input) => Some((text(&input.pat), &*input.ty)),
        syn::FnArg::Receiver(_) => None,
    });
    signature(parameters, &function.output)
}

fn signature<'a>(
    parameters: impl Iterator<Item = (String, &'a syn::Type)>,
    result: &syn::ReturnType,
) -> Result<Signature> {
    Ok(Signature {
        parameters: parameters
            .map(|(name, ty)| Ok((name, parse_type(ty)?)))
            .collect::<Result<_>>()?,
        result: match result {
            syn::ReturnType::Default => None,
            syn::ReturnType::Type(_, ty) => Some(parse_type(ty)?),
        },
    })
}

fn parse_type(ty: &syn::Type) -> Result<Type> {
    Ok(match ty {
        syn::Type::Ptr(pointer) => Type::Pointer {
            mutable: pointer.mutability.is_some(),
            to: Box::new(parse_type(&pointer.elem)?),
        },
        syn::Type::Array(array) => {
            Type::Array(Box::new(parse_type(&array.elem)?), number(&array.len)?)
        }
        syn::Type::Path(path) => {
            let last = path.path.segments.last().context("an empty path")?;
            if let syn::PathArguments::AngleBracketed(generics) = &last.arguments
                && let Some(syn::GenericArgument::Type(syn::Type::BareFn(function))) =
                    generics.args.first()
            {
                let name = |input: &syn::BareFnArg| input.name.as_ref().map(|name| text(&name.0));
                let parameters = function
                    .inputs
                    .iter()
                    .map(|input| (name(input).unwrap_or("_".into()), &input.ty));
                Type::Callback(Box::new(signature(parameters, &function.output)?))
            } else {
                Type::Named(last.ident.to_string())
            }
        }
        _ => bail!("unknown type {}", text(ty)),
    })
}
