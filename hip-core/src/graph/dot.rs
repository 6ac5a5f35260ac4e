//! A graph as text for Graphviz. The names of the node types and directions are AMD's.

use std::collections::VecDeque;
use std::fmt::Write;
use std::path::Path;

use hip_sys::{GraphDebugDotFlags as Flags, MemoryType, hipMemsetParams};

use super::{CopyWork, Graph, KernelWork, Work};
use crate::error::{Code, Error, Result};

impl Graph {
    /// A cluster for it, and one for each graph nested in it. It may have cycles.
    pub fn to_dot(&self, flags: Flags) -> String {
        let flags = if flags.contains(Flags::VERBOSE) { Flags::all() } else { flags };
        let mut text = String::from("digraph dot {\n");
        let mut pending = VecDeque::from([self.clone()]);
        while let Some(graph) = pending.pop_front() {
            graph.cluster(&mut text, flags, &mut pending).expect("a string takes any text");
        }
        text + "}\n"
    }

    /// `hipGraphDebugDotPrint`: writes [`Graph::to_dot`] to a file.
    pub fn write_dot(&self, path: &Path, flags: Flags) -> Result<()> {
        std::fs::write(path, self.to_dot(flags)).map_err(|error| {
            Error::new(Code::OperatingSystem, format!("cannot write {}: {error}", path.display()))
        })
    }

    fn cluster(
        &self,
        text: &mut String,
        flags: Flags,
        children: &mut VecDeque<Self>,
    ) -> std::fmt::Result {
        let body = self.0.body.lock();
        let nodes: Vec<_> = body.works().map(|(id, work)| (id, work.clone())).collect();
        let edges: Vec<_> = body.edges().collect();
        drop(body);
        let graph = self.0.id;
        writeln!(text, "  subgraph cluster_{graph} {{")?;
        writeln!(text, "    label=\"graph_{graph}\"; style=dashed;")?;
        for (id, work) in nodes {
            let mut lines = vec![id.to_string()];
            let shape = describe(&work, flags, &mut lines);
            if flags.contains(Flags::HANDLES)
                && let Ok(handle) = self.node(id).handle()
            {
                lines.push(format!("node handle {handle:p}"));
            }
            let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"");
            let label = lines.iter().map(escape).collect::<Vec<_>>().join("\\n");
            writeln!(text, "    graph_{graph}_node_{id} [shape={shape}, label=\"{label}\"];")?;
            if let Work::Child(child) = work {
                children.push_back(child);
            }
        }
        for (from, to) in edges {
            writeln!(text, "    graph_{graph}_node_{from} -> graph_{graph}_node_{to};")?;
        }
        writeln!(text, "  }}")
    }
}

/// Adds the lines of a node's label, and returns its shape.
fn describe(work: &Work, flags: Flags, lines: &mut Vec<String>) -> &'static str {
    let mut add = |name: &str, flag, details: String| {
        lines.push(name.into());
        lines.extend(flags.contains(flag).then_some(details));
    };
    match work {
        Work::Kernel(kernel) => {
            describe_kernel(kernel, flags, lines);
            return "octagon";
        }
        Work::Copy(copy) => {
            describe_copy(copy, flags, lines);
            return "trapezium";
        }
        Work::Fill(fill) => {
            let hipMemsetParams { dst, elementSize: size, height, pitch, value, width } =
                fill.params();
            let details = format!(
                "{width} x {height} of {value:#x} ({size} bytes) at {dst:p}, pitch {pitch}"
            );
            add("MEMSET", Flags::MEMSET_NODE_PARAMS, details);
            return "invtrapezium";
        }
        Work::Host(host) => {
            let params = host.params();
            let function =
                params.fn_.map_or("a closure".into(), |function| format!("{function:p}"));
            add("HOST", Flags::HOST_NODE_PARAMS, format!("{function} with {:p}", params.userData));
        }
        Work::Record(event) => {
            add("EVENT_RECORD", Flags::EVENT_NODE_PARAMS, format!("event {:p}", event.handle()));
        }
        Work::Wait(event) => {
            add("EVENT_WAIT", Flags::EVENT_NODE_PARAMS, format!("event {:p}", event.handle()));
        }
        Work::MemOps(batch) => {
            add("BATCH_MEM_OP", Flags::VERBOSE, format!("{} operations", batch.operations().len()));
        }
        Work::Alloc(it) => {
            add("MEM_ALLOC", Flags::VERBOSE, format!("{} bytes at {:p}", it.size(), it.as_ptr()));
        }
        Work::Free(it) => add("MEM_FREE", Flags::VERBOSE, format!("{:p}", it.as_ptr())),
        Work::Child(child) => lines.push(format!("graph_{}", child.0.id)),
        Work::Empty => lines.push("EMPTY".into()),
    }
    "rectangle"
}

fn describe_kernel(kernel: &KernelWork, flags: Flags, lines: &mut Vec<String>) {
    let (function, config) = (kernel.function(), kernel.config());
    lines.extend(["KERNEL".into(), crate::trace::demangled(function.name())]);
    if flags.contains(Flags::KERNEL_NODE_PARAMS) {
        let [grid, block] = [config.grid, config.block].map(|[x, y, z]| format!("({x},{y},{z})"));
        lines.push(format!("<<<{grid},{block},{}>>>", config.shared_memory));
    }
    if flags.contains(Flags::KERNEL_NODE_ATTRIBUTES) {
        lines.extend(kernel.attribute_lines());
    }
    if flags.contains(Flags::HANDLES) {
        lines.push(format!("function handle {:p}", function.handle()));
    }
}

fn describe_copy(copy: &CopyWork, flags: Flags, lines: &mut Vec<String>) {
    let c = copy.copy().to_driver();
    let side = |type_, host: usize, device: usize, array: usize| match MemoryType::try_from(type_) {
        Ok(MemoryType::Array) => ('A', "array", array),
        Ok(MemoryType::Host) => ('H', "host", host),
        _ => ('D', "device", device),
    };
    let from = side(c.srcMemoryType, c.srcHost.addr(), c.srcDevice.addr(), c.srcArray.addr());
    let to = side(c.dstMemoryType, c.dstHost.addr(), c.dstDevice.addr(), c.dstArray.addr());
    let bytes = c.WidthInBytes.saturating_mul(c.Height).saturating_mul(c.Depth);
    lines.extend(["MEMCPY".into(), format!("{}to{}, {bytes} bytes", from.0, to.0)]);
    if flags.contains(Flags::MEMCPY_NODE_PARAMS) {
        let line = |word, (_, place, address), origin: [usize; 3], pitch| {
            format!("{word} {place} {address:#x} at {origin:?}, pitch {pitch}")
        };
        lines.push(line("from", from, [c.srcXInBytes, c.srcY, c.srcZ], c.srcPitch));
        lines.push(line("to", to, [c.dstXInBytes, c.dstY, c.dstZ], c.dstPitch));
        lines.push(format!("extent {:?}", [c.WidthInBytes, c.Height, c.Depth]));
    }
}
