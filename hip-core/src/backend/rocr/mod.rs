//! AMD GPUs and the software GPU, through ROCr's function table.

pub(super) fn open_system() -> crate::Result<Vec<Box<dyn super::Device>>> {
    crate::error::fail!(NotSupported, "the ROCr back end is not implemented")
}
