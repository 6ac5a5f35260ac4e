//! Allocation inside graphs.

use std::ffi::{c_int, c_void};

use hip::raw::sys::{
    hipDeviceptr_t, hipGraph_t, hipGraphMemAttributeType, hipGraphNode_t, hipMemAllocNodeParams,
};
use hip::raw::{AllocWork, Device, FreeWork, Node, Result};

use crate::entry::{given, invalid};
use crate::graph::add_node;

/// The calls that add a free take no list that is said to be empty.
fn check_list(dependencies: *const hipGraphNode_t, count: usize) -> Result<()> {
    match count == 0 && !dependencies.is_null() {
        true => Err(invalid(format!("`dependencies` is {dependencies:p}, but `count` is 0"))),
        false => Ok(()),
    }
}

entry! {
    /// Adds a node that allocates, and sets `dptr` to the address that it will have in every launch.
    fn hipGraphAddMemAllocNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, dependencies: *const hipGraphNode_t, count: usize,
        params: *mut hipMemAllocNodeParams,
    ) {
        let (asked, params) = (given(params, "params")?, out!(params));
        let mut dptr = std::ptr::null_mut();
        let added = add_node(node, graph, dependencies, count, || {
            AllocWork::from_c(&asked).inspect(|work| dptr = work.as_ptr())
        });
        let dptr = if added.is_ok() { dptr } else { std::ptr::null_mut() };
        params.set(hipMemAllocNodeParams { dptr, ..asked }).and(added)
    }

    /// Gives what a node allocates.
    fn hipGraphMemAllocNodeGetParams(node: hipGraphNode_t, params: *mut hipMemAllocNodeParams) {
        out!(params).set(Node::from_handle(node)?.work()?.as_alloc()?.params())
    }

    /// Adds a node that frees what a node of any graph allocates.
    fn hipGraphAddMemFreeNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, dependencies: *const hipGraphNode_t, count: usize,
        pointer: *mut c_void,
    ) {
        check_list(dependencies, count)?;
        add_node(node, graph, dependencies, count, || FreeWork::new(pointer))
    }

    /// [`hipGraphAddMemFreeNode`], for any allocation.
    fn hipDrvGraphAddMemFreeNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, dependencies: *const hipGraphNode_t, count: usize,
        pointer: hipDeviceptr_t,
    ) {
        check_list(dependencies, count)?;
        add_node(node, graph, dependencies, count, || FreeWork::of_any(pointer))
    }

    /// Gives the address that a node frees.
    fn hipGraphMemFreeNodeGetParams(node: hipGraphNode_t, pointer: *mut c_void) {
        let pointer = pointer.cast();
        out!(pointer).set(Node::from_handle(node)?.work()?.as_free()?.as_ptr())
    }

    /// Gives a 64-bit counter of the memory that graphs hold on a device.
    fn hipDeviceGetGraphMemAttribute(device: c_int, attribute: hipGraphMemAttributeType, value: *mut c_void) {
        let (device, value) = (Device::get(device)?, value.cast());
        out!(value).set(device.graph_memory(attribute.try_into()?)?)
    }

    /// Resets a high mark of the memory that graphs hold.
    fn hipDeviceSetGraphMemAttribute(device: c_int, attribute: hipGraphMemAttributeType, value: *mut c_void) {
        Device::get(device)?.set_graph_memory(attribute.try_into()?, || given(value.cast(), "value"))
    }

    /// Gives back the memory that graphs keep between launches.
    fn hipDeviceGraphMemTrim(device: c_int) {
        Device::get(device).map(Device::trim_graph_memory)
    }
}
