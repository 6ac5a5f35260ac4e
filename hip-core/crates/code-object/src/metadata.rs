//! Kernel metadata: the MessagePack note that describes each kernel and its arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmpv::ValueRef;

use crate::{ARGUMENTS_LIMIT, Error, Result};

/// How deep lists and maps may nest in a kernel's metadata. Clang's has three levels.
const NESTING_LIMIT: usize = 16;

/// The most bytes of metadata for one kernel. Decoded, they may take 32 times as much.
const KERNEL_LIMIT: usize = 4 << 20;

/// The constant formats of a buffered `printf`, by the hashes that its records name them with.
pub type Formats = BTreeMap<u64, Vec<u8>>;

/// A kernel, as its code object describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The name that programs look it up by (mangled, for C++).
    pub name: String,
    /// The name of its descriptor's symbol: usually `name` and `.kd`.
    pub symbol: String,
    /// Where its 64-byte descriptor lies in the loaded image.
    pub descriptor: u64,
    /// Whether programs launch it, or the loader does.
    pub kind: KernelKind,
    /// Its arguments, hidden ones included. Each lies within `kernarg_size`.
    pub args: Vec<Arg>,
    /// The size of the argument block.
    pub kernarg_size: u32,
    /// The alignment of the argument block.
    pub kernarg_align: u32,
    /// Bytes of LDS per workgroup, besides what a launch adds.
    pub group_segment_size: u32,
    /// Bytes of scratch per work-item, besides a dynamic stack.
    pub private_segment_size: u32,
    /// Whether it needs a stack whose size the compiler could not bound.
    pub uses_dynamic_stack: bool,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
    /// The only workgroup size that it may be launched with, if there is one.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// Whether the grid must be a whole number of workgroups.
    pub uniform_workgroup_size: bool,
    /// Whether a workgroup may span the two compute units of a workgroup processor.
    pub workgroup_processor_mode: bool,
    /// Scalar registers per wave.
    pub sgpr_count: u32,
    /// Vector registers per work-item.
    pub vgpr_count: u32,
    /// The formats that it shares with the other kernels of its metadata.
    pub formats: Arc<Formats>,
}

impl Kernel {
    /// The arguments that the caller supplies, in order.
    pub fn explicit_args(&self) -> impl Iterator<Item = &Arg> {
        self.args.iter().filter(|arg| !matches!(arg.kind, ArgKind::Hidden(_)))
    }
}

/// Who launches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelKind {
    /// The program.
    Normal,
    /// The runtime, after loading: it runs the constructors of device globals.
    Init,
    /// The runtime, before unloading.
    Fini,
}

/// One field of a kernel's argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arg {
    /// Its offset in the block.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// What it holds.
    pub kind: ArgKind,
}

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// The caller's bytes.
    ByValue,
    /// A pointer to global memory.
    GlobalBuffer,
    /// One of OpenCL's kinds: an LDS pointer, image, sampler, pipe or queue.
    Opaque,
    /// A value that the runtime supplies.
    Hidden(Hidden),
}

/// A value that the runtime supplies. An index is an axis: 0 is x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// The number of whole workgroups.
    BlockCount(usize),
    /// The size of a whole workgroup.
    GroupSize(usize),
    /// The size of the partial workgroup at the end, or 0.
    Remainder(usize),
    /// What is added to each global id.
    GlobalOffset(usize),
    /// The number of axes in the grid.
    GridDims,
    /// OpenCL-style `printf`'s buffer.
    PrintfBuffer,
    /// The buffer of calls to the host.
    HostcallBuffer,
    /// The heap of device-side `malloc`.
    Heap,
    /// OpenCL's default device queue.
    DefaultQueue,
    /// OpenCL's parent dispatch.
    CompletionAction,
    /// The state of grid-wide barriers.
    MultigridSync,
    /// The bytes of LDS that the launch added.
    DynamicLdsSize,
    /// The high half of the scratch aperture.
    PrivateBase,
    /// The high half of the LDS aperture.
    SharedBase,
    /// The queue that the kernel was dispatched on.
    QueuePtr,
    /// Padding, or a kind that is newer than this crate. It is left zero.
    None,
}

fn arg_kind(name: &str) -> ArgKind {
    let Some(hidden) = name.strip_prefix("hidden_") else {
        return match name {
            "by_value" => ArgKind::ByValue,
            "global_buffer" => ArgKind::GlobalBuffer,
            _ => ArgKind::Opaque,
        };
    };
    let (stem, axis) = match hidden.rsplit_once('_') {
        Some((stem, "x")) => (stem, 0),
        Some((stem, "y")) => (stem, 1),
        Some((stem, "z")) => (stem, 2),
        _ => (hidden, 0),
    };
    ArgKind::Hidden(match stem {
        "block_count" => Hidden::BlockCount(axis),
        "group_size" => Hidden::GroupSize(axis),
        "remainder" => Hidden::Remainder(axis),
        "global_offset" => Hidden::GlobalOffset(axis),
        "grid_dims" => Hidden::GridDims,
        "printf_buffer" => Hidden::PrintfBuffer,
        "hostcall_buffer" => Hidden::HostcallBuffer,
        "heap_v1" => Hidden::Heap,
        "default_queue" => Hidden::DefaultQueue,
        "completion_action" => Hidden::CompletionAction,
        "multigrid_sync_arg" => Hidden::MultigridSync,
        "dynamic_lds_size" => Hidden::DynamicLdsSize,
        "private_base" => Hidden::PrivateBase,
        "shared_base" => Hidden::SharedBase,
        "queue_ptr" => Hidden::QueuePtr,
        _ => Hidden::None,
    })
}

/// Reads the kernels of one note. `descriptor` finds a descriptor's offset from its symbol.
///
/// A library's note has megabytes, so one kernel is decoded at a time.
pub(crate) fn kernels(
    mut note: &[u8],
    descriptor: impl Fn(&str) -> Option<u64>,
) -> Result<Vec<Kernel>> {
    let (mut kernels, mut formats) = (Vec::new(), Formats::new());
    for _ in 0..rmp::decode::read_map_len(&mut note).map_err(undecodable)? {
        match text(&value(&mut note)?) {
            Some("amdhsa.kernels") => for_each(&mut note, |map| {
                let symbol = Map(map).text(".symbol")?;
                // Clang lists kernels with internal linkage too, which nothing can launch.
                let Some(descriptor) = descriptor(symbol) else { return Ok(()) };
                kernels.push(kernel(Map(map), descriptor).map_err(|error| match error {
                    Error::Malformed(problem) => damaged(symbol, descriptor, &problem),
                    other => other,
                })?);
                Ok(())
            })?,
            Some("amdhsa.printf") => for_each(&mut note, |entry| {
                formats.extend(format(entry));
                Ok(())
            })?,
            _ => _ = value(&mut note)?,
        }
    }
    let formats = Arc::new(formats);
    kernels.iter_mut().for_each(|kernel| kernel.formats = formats.clone());
    Ok(kernels)
}

/// Takes a list from the front of `note`, and visits its items.
fn for_each(note: &mut &[u8], mut visit: impl FnMut(&ValueRef) -> Result<()>) -> Result<()> {
    let count = rmp::decode::read_array_len(note).map_err(undecodable)?;
    (0..count).try_for_each(|_| visit(&value(note)?))
}

/// Reads `0:0:HASH,FORMAT`, in which the format need not be UTF-8.
fn format(entry: &ValueRef) -> Option<(u64, Vec<u8>)> {
    let ValueRef::String(entry) = entry else { return None };
    let mut parts = entry.as_bytes().strip_prefix(b"0:0:")?.splitn(2, |&byte| byte == b',');
    let hash = u64::from_str_radix(str::from_utf8(parts.next()?).ok()?, 16).ok()?;
    Some((hash, parts.next()?.to_vec()))
}

/// The error for a kernel whose descriptor is `symbol`, at `offset`.
pub(crate) fn damaged(symbol: &str, offset: u64, problem: &str) -> Error {
    let name = symbol.strip_suffix(".kd").unwrap_or(symbol);
    Error::Malformed(format!("the kernel `{name}` at offset {offset:#x}: {problem}"))
}

/// Takes one value from the front of `note`.
fn value<'a>(note: &mut &'a [u8]) -> Result<ValueRef<'a>> {
    let (mut bytes, beyond) = note.split_at(note.len().min(KERNEL_LIMIT));
    // The decoder counts two for each level, and a string as one more level.
    match rmpv::decode::read_value_ref_with_max_depth(&mut bytes, 2 * NESTING_LIMIT + 1) {
        Ok(value) => {
            *note = &note[note.len() - beyond.len() - bytes.len()..];
            Ok(value)
        }
        Err(rmpv::decode::Error::DepthLimitExceeded) => {
            Err(undecodable(format!("it nests deeper than the limit of {NESTING_LIMIT} levels")))
        }
        Err(_) if !beyond.is_empty() => {
            Err(undecodable(format!("one part is longer than the limit of {KERNEL_LIMIT} bytes")))
        }
        Err(error) => Err(undecodable(error)),
    }
}

fn undecodable(error: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("the metadata does not decode: {error}"))
}

/// Refuses a size of arguments for which the runtime would allocate in vain.
pub(crate) fn limit_arguments(name: &str, size: u32) -> Result<u32> {
    if size > ARGUMENTS_LIMIT {
        let what = format!("the argument block of `{name}`");
        return Err(Error::too_large(what, size.into(), ARGUMENTS_LIMIT.into()));
    }
    Ok(size)
}

fn kernel(map: Map, descriptor: u64) -> Result<Kernel> {
    let (name, symbol) = (map.text(".name")?, map.text(".symbol")?);
    let kernarg_size = limit_arguments(name, map.number(".kernarg_segment_size")?)?;
    let args = map.list(".args").iter().map(Map).map(|arg| {
        let (offset, size) = (arg.number(".offset")?, arg.number(".size")?);
        if u64::from(offset) + u64::from(size) > u64::from(kernarg_size) {
            return Err(Error::Malformed(format!(
                "it has {size} bytes at offset {offset} of its {kernarg_size} bytes of arguments"
            )));
        }
        Ok(Arg { offset, size, kind: arg_kind(arg.text(".value_kind")?) })
    });
    let required: Vec<u32> = map.list(".reqd_workgroup_size").iter().filter_map(number).collect();
    Ok(Kernel {
        name: name.into(),
        symbol: symbol.into(),
        descriptor,
        kind: match map.get(".kind").and_then(text) {
            Some("init") => KernelKind::Init,
            Some("fini") => KernelKind::Fini,
            _ => KernelKind::Normal,
        },
        args: args.collect::<Result<_>>()?,
        kernarg_size,
        kernarg_align: map.number(".kernarg_segment_align")?,
        group_segment_size: map.number(".group_segment_fixed_size")?,
        private_segment_size: map.number(".private_segment_fixed_size")?,
        uses_dynamic_stack: map.flag(".uses_dynamic_stack"),
        wavefront_size: map.number(".wavefront_size")?,
        max_workgroup_size: map.number(".max_flat_workgroup_size")?,
        required_workgroup_size: required.try_into().ok().filter(|size| *size != [0; 3]),
        uniform_workgroup_size: map.flag(".uniform_work_group_size"),
        workgroup_processor_mode: map.flag(".workgroup_processor_mode"),
        sgpr_count: map.number(".sgpr_count")?,
        vgpr_count: map.number(".vgpr_count")?,
        formats: Arc::default(),
    })
}

#[derive(Clone, Copy)]
struct Map<'a>(&'a ValueRef<'a>);

impl<'a> Map<'a> {
    fn get(self, key: &str) -> Option<&'a ValueRef<'a>> {
        let ValueRef::Map(pairs) = self.0 else { return None };
        pairs.iter().find(|(name, _)| text(name) == Some(key)).map(|(_, value)| value)
    }

    fn required<T>(self, key: &str, convert: fn(&'a ValueRef<'a>) -> Option<T>) -> Result<T> {
        let value = self.get(key).and_then(convert);
        value.ok_or_else(|| Error::Malformed(format!("the metadata has no valid `{key}`")))
    }

    fn text(self, key: &str) -> Result<&'a str> {
        self.required(key, text)
    }

    fn number(self, key: &str) -> Result<u32> {
        self.required(key, number)
    }

    /// LLVM writes some flags as booleans and others as integers.
    fn flag(self, key: &str) -> bool {
        self.get(key).is_some_and(|v| *v == ValueRef::Boolean(true) || number(v) == Some(1))
    }

    fn list(self, key: &str) -> &'a [ValueRef<'a>] {
        self.get(key).and_then(ValueRef::as_array).map_or(&[], Vec::as_slice)
    }
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a str> {
    if let ValueRef::String(string) = value { string.as_str() } else { None }
}

fn number(value: &ValueRef) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
