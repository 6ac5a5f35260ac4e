//! Texture references. The codes for a null or unknown reference differ by call, as AMD's do.

use std::ffi::{c_char, c_int, c_uint, c_void};

use hip::raw::sys::{
    HIP_ARRAY_DESCRIPTOR, HIP_TRSA_OVERRIDE_FORMAT, TextureFlags, hipArray_Format,
    hipArray_const_t, hipArray_t, hipChannelFormatDesc, hipDeviceptr_t, hipMipmappedArray,
    hipMipmappedArray_const_t, hipMipmappedArray_t, hipModule_t, hipResourceDesc_res_pitch2D,
    hipTextureAddressMode, hipTextureFilterMode, textureReference,
};
use hip::raw::{Code, Error, Format, Result, TextureReference};

use crate::entry::{given, invalid, known_flags, optional, text};

/// # Safety
/// As for [`TextureReference::new`].
unsafe fn reference(texture: *const textureReference) -> Result<TextureReference> {
    // SAFETY: the caller's promise is the same.
    unsafe { TextureReference::new(texture, Code::InvalidValue) }
}

fn memory(pointer: *const c_void) -> Result<*mut c_void> {
    let null = || Error::new(Code::NotFound, "`pointer` is a null pointer");
    (!pointer.is_null()).then_some(pointer.cast_mut()).ok_or_else(null)
}

entry! {
    /// Gives the reference that a `texture<>` variable is.
    fn hipGetTextureReference(texture: *mut *const textureReference, symbol: *const c_void) {
        out!(texture).set(symbol.cast())
    }

    /// Finds a module's texture reference by name.
    fn hipModuleGetTexRef(texture: *mut *mut textureReference, module: hipModule_t,
                          name: *const c_char) {
        let name = text(name, "name")?.to_string_lossy();
        out!(texture).set(TextureReference::of_module(module, &name)?)
    }

    /// Binds linear memory. Kernels add `offset`, in texels, to their index.
    fn hipBindTexture(offset: *mut usize, texture: *const textureReference, pointer: *const c_void,
                      desc: *const hipChannelFormatDesc, size: usize) {
        let texture = TextureReference::new(texture, Code::InvalidSymbol)?;
        let texture = texture.bindable(Code::InvalidSymbol)?;
        let (pointer, texel) = (memory(pointer)?, given(desc, "desc")?);
        optional(offset, texture.linear(pointer, texel, size, !offset.is_null())?)
    }

    /// Binds pitched memory. Kernels add `offset`, in texels, to their x.
    fn hipBindTexture2D(offset: *mut usize, texture: *const textureReference,
                        pointer: *const c_void, desc: *const hipChannelFormatDesc, width: usize,
                        height: usize, pitch: usize) {
        let (texture, devPtr) = (TextureReference::new(texture, Code::Unknown)?, memory(pointer)?);
        let (texture, desc) = (texture.bindable(Code::InvalidSymbol)?, given(desc, "desc")?);
        if pitch == 0 {
            return Err(invalid("`pitch` is zero".into()));
        }
        let rows = hipResourceDesc_res_pitch2D { devPtr, desc, width, height, pitchInBytes: pitch };
        optional(offset, texture.pitched(rows, !offset.is_null())?)
    }

    /// Binds an array, whose texels are read as `desc` says.
    fn hipBindTextureToArray(texture: *const textureReference, array: hipArray_const_t,
                             desc: *const hipChannelFormatDesc) {
        let format = given(desc, "desc")?.try_into()?;
        reference(texture)?.bindable(Code::InvalidSymbol)?.array(array, Some(format))
    }

    /// Binds a mipmapped array, whose texels are read as `desc` says.
    fn hipBindTextureToMipmappedArray(texture: *const textureReference,
                                      array: hipMipmappedArray_const_t,
                                      desc: *const hipChannelFormatDesc) {
        let texture = TextureReference::new(texture, Code::InvalidSymbol)?;
        let texture = texture.bindable(Code::InvalidSymbol)?;
        texture.mipmapped(array, Some(given(desc, "desc")?.try_into()?))
    }

    /// Waits for the device, then ends a reference's binding.
    fn hipUnbindTexture(texture: *const textureReference) {
        reference(texture)?.unbind()
    }

    /// Gives the offset that binding gave.
    fn hipGetTextureAlignmentOffset(offset: *mut usize, texture: *const textureReference) {
        let texture = TextureReference::new(texture, Code::InvalidTexture)?;
        out!(offset).set(texture.offset())
    }

    /// Binds linear memory, in the format that [`hipTexRefSetFormat`] gave.
    fn hipTexRefSetAddress(offset: *mut usize, texture: *mut textureReference,
                           pointer: hipDeviceptr_t, size: usize) {
        let texture = reference(texture)?;
        let (bindable, texel) = (texture.bindable(Code::NotFound)?, texture.format()?.into());
        optional(offset, bindable.linear(pointer, texel, size, !offset.is_null())?)
    }

    /// Binds pitched memory.
    fn hipTexRefSetAddress2D(texture: *mut textureReference, desc: *const HIP_ARRAY_DESCRIPTOR,
                             pointer: hipDeviceptr_t, pitch: usize) {
        let shape = given(desc, "desc")?;
        let texture = reference(texture)?.bindable(Code::NotFound)?;
        let rows = hipResourceDesc_res_pitch2D {
            devPtr: pointer,
            desc: Format::from_driver(shape.Format, shape.NumChannels)?.into(),
            width: shape.Width,
            height: shape.Height,
            pitchInBytes: pitch,
        };
        texture.pitched(rows, false).map(drop)
    }

    /// Binds an array, and takes on its format. `flags` must be `HIP_TRSA_OVERRIDE_FORMAT`.
    fn hipTexRefSetArray(texture: *mut textureReference, array: hipArray_const_t, flags: c_uint) {
        if flags != HIP_TRSA_OVERRIDE_FORMAT {
            return Err(invalid(format!("the flags are {flags:#x}, not HIP_TRSA_OVERRIDE_FORMAT")));
        }
        reference(texture)?.bindable(Code::NotFound)?.array(array, None)
    }

    /// Binds a mipmapped array, and takes on its format.
    fn hipTexRefSetMipmappedArray(texture: *mut textureReference, array: *mut hipMipmappedArray,
                                  flags: c_uint) {
        known_flags(flags, HIP_TRSA_OVERRIDE_FORMAT)?;
        reference(texture)?.bindable(Code::NotFound)?.mipmapped(array, None)
    }

    /// Gives the address that a reference is bound to.
    fn hipTexRefGetAddress(pointer: *mut hipDeviceptr_t, texture: *const textureReference) {
        out!(pointer).set(reference(texture)?.address()?)
    }

    /// Gives the array that a reference is bound to.
    fn hipTexRefGetArray(array: *mut hipArray_t, texture: *const textureReference) {
        out!(array).set(reference(texture)?.array()?)
    }

    /// Gives the mipmapped array that a reference is bound to.
    fn hipTexRefGetMipMappedArray(array: *mut hipMipmappedArray_t, texture: *const textureReference) {
        out!(array).set(reference(texture)?.mipmapped_array()?)
    }

    /// Sets the address mode of one axis.
    fn hipTexRefSetAddressMode(texture: *mut textureReference, dim: c_int,
                               mode: hipTextureAddressMode) {
        reference(texture)?.set_address_mode(dim, mode)
    }

    /// Gives the address mode of one axis.
    fn hipTexRefGetAddressMode(mode: *mut hipTextureAddressMode, texture: *const textureReference,
                               dim: c_int) {
        out!(mode).set(reference(texture)?.address_mode(dim)?)
    }

    /// Sets the border colour, which is four floats.
    fn hipTexRefSetBorderColor(texture: *mut textureReference, colour: *mut f32) {
        reference(texture)?.set_border(given(colour.cast(), "colour")?)
    }

    /// Gives the border colour.
    fn hipTexRefGetBorderColor(colour: *mut f32, texture: *const textureReference) {
        let colour = colour.cast::<[f32; 4]>();
        out!(colour).set(reference(texture)?.border())
    }

    /// Sets the filter.
    fn hipTexRefSetFilterMode(texture: *mut textureReference, filter: hipTextureFilterMode) {
        reference(texture)?.set(|fields| fields.filterMode = filter)
    }

    /// Gives the filter.
    fn hipTexRefGetFilterMode(filter: *mut hipTextureFilterMode, texture: *const textureReference) {
        out!(filter).set(reference(texture)?.get().filterMode)
    }

    /// Sets the `HIP_TRSF_` flags.
    fn hipTexRefSetFlags(texture: *mut textureReference, flags: c_uint) {
        reference(texture)?.set_flags(TextureFlags::from_bits_retain(flags))
    }

    /// Gives the `HIP_TRSF_` flags.
    fn hipTexRefGetFlags(flags: *mut c_uint, texture: *const textureReference) {
        out!(flags).set(reference(texture)?.flags().bits())
    }

    /// Sets the format of linear memory.
    fn hipTexRefSetFormat(texture: *mut textureReference, format: hipArray_Format, channels: c_int) {
        reference(texture)?.set_format(format, channels)
    }

    /// Gives the format.
    fn hipTexRefGetFormat(format: *mut hipArray_Format, channels: *mut c_int,
                          texture: *const textureReference) {
        let (format, channels, fields) = (out!(format), out!(channels), reference(texture)?.get());
        format.set(fields.format).and(channels.set(fields.numChannels))
    }

    /// Sets the greatest anisotropy.
    fn hipTexRefSetMaxAnisotropy(texture: *mut textureReference, most: c_uint) {
        reference(texture)?.set(|fields| fields.maxAnisotropy = most)
    }

    /// Gives the greatest anisotropy.
    fn hipTexRefGetMaxAnisotropy(most: *mut c_int, texture: *const textureReference) {
        out!(most).set(reference(texture)?.get().maxAnisotropy as c_int)
    }

    /// Sets the filter between levels.
    fn hipTexRefSetMipmapFilterMode(texture: *mut textureReference, filter: hipTextureFilterMode) {
        reference(texture)?.set(|fields| fields.mipmapFilterMode = filter)
    }

    /// Gives the filter between levels.
    fn hipTexRefGetMipmapFilterMode(filter: *mut hipTextureFilterMode,
                                    texture: *const textureReference) {
        out!(filter).set(reference(texture)?.get().mipmapFilterMode)
    }

    /// Sets what is added to the level of detail.
    fn hipTexRefSetMipmapLevelBias(texture: *mut textureReference, bias: f32) {
        reference(texture)?.set(|fields| fields.mipmapLevelBias = bias)
    }

    /// Gives what is added to the level of detail.
    fn hipTexRefGetMipmapLevelBias(bias: *mut f32, texture: *const textureReference) {
        out!(bias).set(reference(texture)?.get().mipmapLevelBias)
    }

    /// Sets the range of the level of detail.
    fn hipTexRefSetMipmapLevelClamp(texture: *mut textureReference, least: f32, most: f32) {
        reference(texture)?
            .set(|fields| (fields.minMipmapLevelClamp, fields.maxMipmapLevelClamp) = (least, most))
    }

    /// Gives the range of the level of detail.
    fn hipTexRefGetMipmapLevelClamp(least: *mut f32, most: *mut f32,
                                    texture: *const textureReference) {
        let (least, most, fields) = (out!(least), out!(most), reference(texture)?.get());
        least.set(fields.minMipmapLevelClamp).and(most.set(fields.maxMipmapLevelClamp))
    }
}
