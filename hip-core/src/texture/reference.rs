//! Texture references: the `texture<>` variables that came before texture objects.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use hip_sys::*;

use super::binding::{self, Binding, Slot, Target};
use super::description::{flags, linear_format, read_mode};
use super::{Array, Format, MipmappedArray, Texture, TextureDescription, ViewFormat, limits};
use crate::backend::ImageLimits;
use crate::error::{Code, Result, fail};
use crate::memory::Region;
use crate::{Global, Module};

/// The host's twin of a `texture<>` variable, on the device that it is used on.
#[derive(Clone, Copy)]
pub struct TextureReference(Slot);

/// A texture reference that kernels can see, and so can be bound.
pub struct Bindable {
    reference: TextureReference,
    variable: Global,
}

impl TextureReference {
    /// The reference at `twin`. `null` is the code for a null pointer, which differs by call.
    ///
    /// # Safety
    /// `twin` is null, or valid for reads and writes while the result is in use.
    pub unsafe fn new(twin: *const textureReference, null: Code) -> Result<Self> {
        let Some(twin) = NonNull::new(twin.cast_mut()) else {
            return Err(crate::Error::new(null, "the texture reference is a null pointer"));
        };
        let slot = Slot::new(twin)?;
        limits(slot.device).map(|_| Self(slot))
    }

    /// `hipModuleGetTexRef`: the twin of a module's reference, until the module is unloaded.
    pub fn of_module(handle: hipModule_t, name: &str) -> Result<*mut textureReference> {
        let code = if handle.is_null() { Code::InvalidHandle } else { Code::NotFound };
        let module = Module::from_handle(handle).map_err(|error| error.recode(code))?;
        limits(module.device())?;
        let variable = module.global(name)?;
        if variable.size() != size_of::<textureReference>() {
            fail!(NotFound, "`{name}` has {} bytes, so it is not a texture", variable.size());
        }
        let initial = textureReference {
            readMode: TextureReadMode::NormalizedFloat.into(),
            addressMode: [TextureAddressMode::Clamp.into(); 3],
            format: hipArray_Format::HIP_AD_FORMAT_FLOAT,
            numChannels: 1,
            ..Default::default()
        };
        Ok(binding::twin(handle, variable, initial))
    }

    /// Its fields.
    pub fn get(self) -> textureReference {
        // SAFETY: `new`'s caller vouched for the twin.
        unsafe { self.0.twin.read() }
    }

    fn put(self, fields: textureReference) {
        // SAFETY: `new`'s caller vouched for the twin.
        unsafe { self.0.twin.write(fields) }
    }

    /// Changes its fields. What it is bound to is sampled in the new way from the next launch on.
    pub fn set(self, change: impl FnOnce(&mut textureReference)) -> Result<()> {
        let mut fields = self.get();
        change(&mut fields);
        if fields == self.get() {
            return Ok(());
        }
        self.put(fields);
        self.refresh(self.0.target())
    }

    /// Binds it afresh. A program may be setting up its next binding, with settings that do not
    /// suit this one or after freeing its texels, so a refusal just leaves the binding as it is.
    fn refresh(self, target: Option<Target>) -> Result<()> {
        match target.and_then(|target| self.texture(target).ok()) {
            Some(binding) => self.bindable(Code::NotFound)?.replace(Some(binding)),
            None => Ok(()),
        }
    }

    fn sampler(self) -> hipTextureDesc {
        let fields = self.get();
        hipTextureDesc {
            addressMode: fields.addressMode,
            filterMode: fields.filterMode,
            readMode: fields.readMode,
            sRGB: fields.sRGB,
            borderColor: self.border(),
            normalizedCoords: fields.normalized,
            maxAnisotropy: fields.maxAnisotropy,
            mipmapFilterMode: fields.mipmapFilterMode,
            mipmapLevelBias: fields.mipmapLevelBias,
            minMipmapLevelClamp: fields.minMipmapLevelClamp,
            maxMipmapLevelClamp: fields.maxMipmapLevelClamp,
        }
    }

    fn texture(self, target: Target) -> Result<Binding> {
        let description =
            TextureDescription { resource: target.resource, sampler: self.sampler(), view: None };
        let (resource, sampler, mut view) = description.parse()?;
        view.format = target.format.map(ViewFormat::Plain);
        let texture = Arc::new(Texture::with_view(self.0.device, &resource, &sampler, &view)?);
        texture.clone().publish(&description);
        Ok(Binding { target, texture })
    }

    /// The address mode of one axis.
    pub fn address_mode(self, dim: i32) -> Result<hipTextureAddressMode> {
        Ok(self.get().addressMode[axis(dim)?])
    }

    /// Sets [`Self::address_mode`].
    pub fn set_address_mode(self, dim: i32, mode: hipTextureAddressMode) -> Result<()> {
        let axis = axis(dim)?;
        self.set(|fields| fields.addressMode[axis] = mode)
    }

    /// Its read mode, its kind of coordinates and sRGB, as `HIP_TRSF_` flags.
    pub fn flags(self) -> TextureFlags {
        flags(&self.sampler())
    }

    /// Sets [`Self::flags`].
    pub fn set_flags(self, flags: TextureFlags) -> Result<()> {
        self.set(|fields| {
            fields.readMode = read_mode(flags);
            fields.normalized = flags.contains(TextureFlags::NORMALIZED_COORDINATES).into();
            fields.sRGB = flags.contains(TextureFlags::SRGB).into();
        })
    }

    /// Its border colour.
    pub fn border(self) -> [f32; 4] {
        self.0.border()
    }

    /// Sets [`Self::border`].
    pub fn set_border(self, border: [f32; 4]) -> Result<()> {
        self.0.set_border(border);
        self.refresh(self.0.target())
    }

    /// Sets what linear memory is taken for, whether it is bound already or later.
    pub fn set_format(self, format: hipArray_Format, channels: i32) -> Result<()> {
        self.put(textureReference { format, numChannels: channels, ..self.get() });
        match (self.bound_to(ResourceType::Linear), self.format()) {
            (Ok(mut target), Ok(format)) => {
                target.resource.res.linear.desc = format.into();
                self.refresh(Some(target))
            }
            _ => Ok(()),
        }
    }

    /// The format that [`Self::set_format`] gave it, or else that of its C++ type.
    pub fn format(self) -> Result<Format> {
        let fields = self.get();
        linear_format(match fields.numChannels {
            0 => fields.channelDesc.try_into(),
            channels => Format::from_driver(fields.format, channels as u32),
        })
    }

    fn bound_to(self, kind: ResourceType) -> Result<Target> {
        match self.0.target() {
            Some(target) if target.resource.resType == kind.into() => Ok(target),
            Some(Target { resource, .. }) => {
                fail!(InvalidValue, "the texture reference is bound to a {:?}", resource.resType)
            }
            None => fail!(InvalidValue, "the texture reference is not bound"),
        }
    }

    /// The array that it is bound to.
    pub fn array(self) -> Result<hipArray_t> {
        // SAFETY: the type says that this member is in use.
        self.bound_to(ResourceType::Array).map(|it| unsafe { it.resource.res.array.array })
    }

    /// The mipmapped array that it is bound to.
    pub fn mipmapped_array(self) -> Result<hipMipmappedArray_t> {
        let target = self.bound_to(ResourceType::MipmappedArray)?;
        // SAFETY: the type says that this member is in use.
        Ok(unsafe { target.resource.res.mipmap.mipmap })
    }

    /// The address that it was bound to.
    pub fn address(self) -> Result<*mut c_void> {
        let target = self
            .bound_to(ResourceType::Linear)
            .or_else(|_| self.bound_to(ResourceType::Pitch2D))?;
        // SAFETY: both members start with the address.
        Ok(unsafe { target.resource.res.linear.devPtr }.wrapping_byte_add(target.offset))
    }

    /// How many bytes before [`Self::address`] the texture starts.
    pub fn offset(self) -> usize {
        self.0.target().map_or(0, |target| target.offset)
    }

    /// Waits for the device and ends its binding, if it has one.
    pub fn unbind(self) -> Result<()> {
        self.0.target().map_or(Ok(()), |_| self.bindable(Code::InvalidValue)?.replace(None))
    }

    /// Finds its device variable. `missing` is the code for having none, which differs by call.
    pub fn bindable(self, missing: Code) -> Result<Bindable> {
        Ok(Bindable { reference: self, variable: self.0.variable(missing)? })
    }
}

fn axis(dim: i32) -> Result<usize> {
    match dim {
        0..=2 => Ok(dim as usize),
        _ => fail!(InvalidValue, "dim is {dim}, and a texture has the axes 0 to 2"),
    }
}

/// The aligned address that a texture over `pointer` starts at, and the bytes between the two.
/// Kernels add those to their index, so the caller must be `told` of any.
fn aligned(pointer: *const c_void, format: Format, told: bool) -> Result<(*mut c_void, usize)> {
    let (offset, texel) = (pointer.addr() % ImageLimits::ALIGNMENT, format.size());
    if offset != 0 && !told {
        let alignment = ImageLimits::ALIGNMENT;
        fail!(
            InvalidValue,
            "devPtr ({pointer:p}) is not a multiple of {alignment} bytes, and no offset is asked for"
        );
    }
    if !offset.is_multiple_of(texel) {
        fail!(InvalidValue, "devPtr ({pointer:p}) is not a multiple of a texel ({texel} bytes)");
    }
    Ok((pointer.wrapping_byte_sub(offset).cast_mut(), offset))
}

/// Each binding takes the reference's fields as they are, and after an error the old one stands.
impl Bindable {
    fn replace(&self, binding: Option<Binding>) -> Result<()> {
        let reference = self.reference;
        reference.put(reference.0.replace(&self.variable, reference.get(), binding)?);
        Ok(())
    }

    fn bind(
        &self,
        kind: ResourceType,
        res: hipResourceDesc_res,
        format: Option<Format>,
        offset: usize,
    ) -> Result<()> {
        let target =
            Target { resource: hipResourceDesc { resType: kind.into(), res }, format, offset };
        self.replace(Some(self.reference.texture(target)?))
    }

    /// Binds `size` bytes, or with `UINT_MAX` the rest of their allocation, and gives
    /// [`TextureReference::offset`]. That must be zero unless the program will be `told` of it.
    pub fn linear(
        &self,
        pointer: *const c_void,
        texel: hipChannelFormatDesc,
        size: usize,
        told: bool,
    ) -> Result<usize> {
        let (start, offset) = aligned(pointer, linear_format(texel.try_into())?, told)?;
        let size = match Region::find(start.addr()) {
            Some(region) if size == u32::MAX as usize => {
                size.min(region.address + region.size - start.addr())
            }
            _ => size.saturating_add(offset),
        };
        let mut res = hipResourceDesc_res::default();
        res.linear = hipResourceDesc_res_linear { devPtr: start, desc: texel, sizeInBytes: size };
        self.bind(ResourceType::Linear, res, None, offset).map(|()| offset)
    }

    /// Binds rows of texels, and gives the offset as [`Self::linear`] does.
    pub fn pitched(&self, mut rows: hipResourceDesc_res_pitch2D, told: bool) -> Result<usize> {
        let format = Format::try_from(rows.desc)?;
        let (start, offset) = aligned(rows.devPtr, format, told)?;
        (rows.devPtr, rows.width) = (start, rows.width.saturating_add(offset / format.size()));
        self.bind(ResourceType::Pitch2D, hipResourceDesc_res { pitch2D: rows }, None, offset)?;
        Ok(offset)
    }

    /// Binds an array, read as `format`. Without one, the reference takes on the array's.
    pub fn array(&self, handle: *const hipArray, format: Option<Format>) -> Result<()> {
        let mut res = hipResourceDesc_res::default();
        res.array.array = handle.cast_mut();
        self.bind(ResourceType::Array, res, format, 0)?;
        if format.is_none() {
            self.take_format(Array::from_handle(handle)?.desc().format);
        }
        Ok(())
    }

    /// Binds all the levels of a mipmapped array, with a format as for [`Self::array`].
    pub fn mipmapped(
        &self,
        handle: *const hipMipmappedArray,
        format: Option<Format>,
    ) -> Result<()> {
        let mut res = hipResourceDesc_res::default();
        res.mipmap.mipmap = handle.cast_mut();
        self.bind(ResourceType::MipmappedArray, res, format, 0)?;
        if format.is_none() {
            self.take_format(MipmappedArray::from_handle(handle)?.desc().format);
        }
        Ok(())
    }

    fn take_format(&self, format: Format) {
        let (format, channels) = format.to_driver();
        let fields = self.reference.get();
        self.reference.put(textureReference { format, numChannels: channels as i32, ..fields });
    }
}
