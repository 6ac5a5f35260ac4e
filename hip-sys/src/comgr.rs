//! AMD's code object manager, which is clang and lld as a library: what run-time compilation needs
//! of its versions 2 and 3.

use core::ffi::{c_char, c_uint};

/// The sonames, newest first.
pub const LIBRARIES: [&str; 2] = ["libamd_comgr.so.3", "libamd_comgr.so.2"];

/// Zero for success.
pub type amd_comgr_status_t = c_uint;

/// A piece of data, a set of them, or the settings of an action. C has a struct like this for each.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Handle(pub u64);

/// What a piece of data holds.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataKind(pub c_uint);

#[allow(missing_docs, reason = "the names are those of comgr's manual")]
impl DataKind {
    pub const SOURCE: Self = Self(0x1);
    pub const LOG: Self = Self(0x5);
    pub const BC: Self = Self(0x6);
    pub const RELOCATABLE: Self = Self(0x7);
    pub const EXECUTABLE: Self = Self(0x8);
    pub const SPIRV: Self = Self(0x15);
}

/// The constants that version 3 renumbered.
#[allow(missing_docs, reason = "the names are those of comgr's manual")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Numbers {
    pub language_hip: c_uint,
    pub link_bc_to_bc: c_uint,
    pub codegen_bc_to_relocatable: c_uint,
    pub link_relocatable_to_executable: c_uint,
    pub compile_source_with_device_libs_to_bc: c_uint,
    pub compile_source_to_relocatable: c_uint,
    pub translate_spirv_to_bc: Option<c_uint>,
}

impl Numbers {
    /// Those of a major version, if it is known.
    pub const fn of(major: usize) -> Option<Self> {
        match major {
            2 => Some(Self {
                language_hip: 0x4,
                link_bc_to_bc: 0x4,
                codegen_bc_to_relocatable: 0x6,
                link_relocatable_to_executable: 0x9,
                compile_source_with_device_libs_to_bc: 0xF,
                compile_source_to_relocatable: 0x10,
                translate_spirv_to_bc: None,
            }),
            3 => Some(Self {
                language_hip: 0x3,
                link_bc_to_bc: 0x3,
                codegen_bc_to_relocatable: 0x4,
                link_relocatable_to_executable: 0x7,
                compile_source_with_device_libs_to_bc: 0xC,
                compile_source_to_relocatable: 0xD,
                translate_spirv_to_bc: Some(0x13),
            }),
            _ => None,
        }
    }
}

function_table! {
    /// The functions of `libamd_comgr`.
    pub struct Api;

    required {
        fn amd_comgr_get_version(major: *mut usize, minor: *mut usize);
        fn amd_comgr_create_data(kind: DataKind, data: *mut Handle) -> amd_comgr_status_t;
        fn amd_comgr_release_data(data: Handle) -> amd_comgr_status_t;
        fn amd_comgr_set_data(data: Handle, size: usize,
            bytes: *const c_char) -> amd_comgr_status_t;
        fn amd_comgr_set_data_name(data: Handle, name: *const c_char) -> amd_comgr_status_t;
        fn amd_comgr_get_data(data: Handle, size: *mut usize,
            bytes: *mut c_char) -> amd_comgr_status_t;
        fn amd_comgr_create_data_set(set: *mut Handle) -> amd_comgr_status_t;
        fn amd_comgr_destroy_data_set(set: Handle) -> amd_comgr_status_t;
        fn amd_comgr_data_set_add(set: Handle, data: Handle) -> amd_comgr_status_t;
        fn amd_comgr_action_data_get_data(set: Handle, kind: DataKind, index: usize,
            data: *mut Handle) -> amd_comgr_status_t;
        fn amd_comgr_create_action_info(info: *mut Handle) -> amd_comgr_status_t;
        fn amd_comgr_destroy_action_info(info: Handle) -> amd_comgr_status_t;
        fn amd_comgr_action_info_set_isa_name(info: Handle,
            name: *const c_char) -> amd_comgr_status_t;
        fn amd_comgr_action_info_set_language(info: Handle, language: c_uint) -> amd_comgr_status_t;
        fn amd_comgr_action_info_set_option_list(info: Handle, options: *const *const c_char,
            count: usize) -> amd_comgr_status_t;
        fn amd_comgr_action_info_set_logging(info: Handle, logging: bool) -> amd_comgr_status_t;
        fn amd_comgr_do_action(action: c_uint, info: Handle, input: Handle,
            result: Handle) -> amd_comgr_status_t;
    }

    optional {
        fn amd_comgr_action_info_set_device_lib_linking(info: Handle,
            link: bool) -> amd_comgr_status_t;
    }
}
