//! Kernel nodes.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use hip_sys::{
    AccessProperty, HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE,
    HIP_LAUNCH_PARAM_END, LaunchAttributeId, dim3, hipAccessPolicyWindow, hipKernelNodeAttrID,
    hipKernelNodeAttrValue, hipKernelNodeParams,
};

use super::{Given, Lent};
use crate::error::{Result, fail};
use crate::stream::pack;
use crate::{Arguments, Device, Function, LaunchConfig, LaunchMode, Stream};

/// A launch, with its own copy of the arguments.
#[derive(Clone)]
pub struct KernelWork(Arc<Launch>);

#[derive(Clone)]
struct Launch {
    function: Function,
    config: LaunchConfig,
    /// Each argument at its offset.
    values: Vec<u8>,
    /// Whether they were given like that.
    packed: bool,
    /// What C called the function, if that is known.
    name: Option<Given<*mut c_void>>,
    attributes: Attributes,
}

/// Only `cooperative` changes how a kernel runs.
#[derive(Clone, Copy)]
struct Attributes {
    window: Given<hipAccessPolicyWindow>,
    cooperative: i32,
    priority: i32,
}

impl KernelWork {
    /// Checks a launch as [`Stream::launch`] does, and copies its arguments.
    ///
    /// # Safety
    /// Each argument pointer is valid for its parameter's size, and the module's constructors may run.
    pub unsafe fn new(
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
    ) -> Result<Self> {
        let stream = function.device().null_stream()?;
        // SAFETY: the caller's promise is the same.
        let values = unsafe { pack(&stream.dispatch(function, config, arguments)?) }?;
        let cooperative = (config.mode == LaunchMode::Cooperative).into();
        Ok(Self(Arc::new(Launch {
            function: function.clone(),
            config: *config,
            values,
            packed: matches!(arguments, Arguments::Packed(_)),
            name: None,
            attributes: Attributes { window: Given(Default::default()), cooperative, priority: 0 },
        })))
    }

    /// Reads what `hipGraphAddKernelNode` takes. A host stub means the current device's kernel.
    ///
    /// # Safety
    /// As for [`KernelWork::new`] and [`Arguments::from_c`].
    pub unsafe fn from_c(params: &hipKernelNodeParams) -> Result<Self> {
        if params.func.is_null() {
            fail!(InvalidValue, "the kernel node's function is a null pointer");
        }
        let function = match Function::from_handle(params.func.cast()) {
            Ok(function) => function,
            Err(_) => Function::from_host(Device::current()?, params.func)?,
        };
        let [grid, block] = [params.gridDim, params.blockDim].map(|dim3 { x, y, z }| [x, y, z]);
        let config = LaunchConfig::new(grid, block, params.sharedMemBytes as usize);
        // SAFETY: the caller's promise is the same.
        let mut work = unsafe {
            Self::new(&function, &config, Arguments::from_c(params.kernelParams, params.extra)?)
        }?;
        Arc::make_mut(&mut work.0).name = Some(Given(params.func));
        Ok(work)
    }

    /// The kernel.
    pub fn function(&self) -> &Function {
        &self.0.function
    }

    /// The shape of the launch.
    pub fn config(&self) -> &LaunchConfig {
        &self.0.config
    }

    /// The arguments, packed.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments::Packed(&self.0.values)
    }

    /// `hipGraphKernelNodeGetAttribute`.
    pub fn attribute(&self, id: hipKernelNodeAttrID) -> Result<hipKernelNodeAttrValue> {
        let (own, mut value) = (self.0.attributes, hipKernelNodeAttrValue { pad: [0; 64] });
        match id.try_into()? {
            LaunchAttributeId::AccessPolicyWindow => value.accessPolicyWindow = own.window.0,
            LaunchAttributeId::Cooperative => value.cooperative = own.cooperative,
            LaunchAttributeId::Priority => value.priority = own.priority,
            other => fail!(InvalidValue, "a kernel node has no attribute {other:?}"),
        }
        Ok(value)
    }

    /// # Safety
    /// The member of `value` that `id` names is initialised.
    pub(in crate::graph) unsafe fn set_attribute(
        &mut self,
        id: hipKernelNodeAttrID,
        value: &hipKernelNodeAttrValue,
    ) -> Result<()> {
        let mut own = self.0.attributes;
        // SAFETY: only the member that `id` names is read.
        unsafe {
            match id.try_into()? {
                LaunchAttributeId::AccessPolicyWindow => own.window.0 = value.accessPolicyWindow,
                LaunchAttributeId::Cooperative => own.cooperative = value.cooperative,
                LaunchAttributeId::Priority => own.priority = value.priority,
                other => fail!(InvalidValue, "a kernel node has no attribute {other:?}"),
            }
        }
        own.check()?;
        self.adopt(own);
        Ok(())
    }

    /// Its attributes, for a person to read.
    pub(in crate::graph) fn attribute_lines(&self) -> [String; 2] {
        let Attributes { window: Given(window), cooperative, priority } = self.0.attributes;
        let hipAccessPolicyWindow { base_ptr, num_bytes, hitRatio: ratio, .. } = window;
        [
            format!("cooperative {cooperative}, priority {priority}"),
            format!("window of {num_bytes} bytes at {base_ptr:p}, hit ratio {ratio}"),
        ]
    }

    /// Takes the attributes of `other`.
    pub(in crate::graph) fn inherit(&mut self, other: &Self) {
        self.adopt(other.0.attributes);
    }

    fn adopt(&mut self, attributes: Attributes) {
        let launch = Arc::make_mut(&mut self.0);
        launch.attributes = attributes;
        if attributes.cooperative != 0 {
            launch.config.mode = LaunchMode::Cooperative;
        } else if launch.config.mode == LaunchMode::Cooperative {
            launch.config.mode = LaunchMode::InOrder;
        }
    }

    /// Describes it for C, with the arguments in the form that they came in.
    pub(in crate::graph) fn lend(&self, lent: &mut Lent) -> hipKernelNodeParams {
        let Launch { function, config, values, packed, name, .. } = &*self.0;
        lent.values.resize(values.len().div_ceil(size_of::<u128>()), 0);
        bytemuck::cast_slice_mut(&mut lent.values)[..values.len()].copy_from_slice(values);
        lent.size = values.len();
        let start = lent.values.as_mut_ptr().cast::<c_void>();
        lent.pointers.clear();
        if *packed {
            let size = (&raw mut lent.size).cast();
            let (first, second) = (HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE);
            lent.pointers.extend([first, start, second, size, HIP_LAUNCH_PARAM_END].map(Given));
        } else {
            let offsets = function.offsets().into_iter();
            lent.pointers.extend(offsets.map(|offset| Given(start.wrapping_byte_add(offset))));
        }
        let is_empty = lent.pointers.is_empty();
        let list = if is_empty { null_mut() } else { lent.pointers.as_mut_ptr().cast() };
        let [grid, block] = [config.grid, config.block].map(|[x, y, z]| dim3 { x, y, z });
        hipKernelNodeParams {
            func: name.map_or_else(|| function.c_name(), |name| name.0),
            gridDim: grid,
            blockDim: block,
            sharedMemBytes: config.shared_memory as u32,
            kernelParams: if *packed { null_mut() } else { list },
            extra: if *packed { list } else { null_mut() },
        }
    }
}

impl Attributes {
    fn check(&self) -> Result<()> {
        let hipAccessPolicyWindow { hitRatio: ratio, missProp, num_bytes, .. } = self.window.0;
        if !(0.0..=1.0).contains(&ratio) {
            fail!(InvalidValue, "a hit ratio is 0 to 1, not {ratio}");
        }
        if missProp == AccessProperty::Persisting.into() {
            fail!(InvalidValue, "accesses that miss the window cannot persist");
        }
        if num_bytes != 0 {
            fail!(InvalidValue, "a window of {num_bytes} bytes exceeds the device's most, 0");
        }
        let ((least, greatest), priority) = (Stream::PRIORITY_RANGE, self.priority);
        if !(greatest..=least).contains(&priority) {
            fail!(InvalidValue, "a priority is {greatest} to {least}, not {priority}");
        }
        Ok(())
    }
}
