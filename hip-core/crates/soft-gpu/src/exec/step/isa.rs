//! The host's vector instructions, where the compiler would not find them from plain loops.

use std::arch::asm;
use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use rdna::ir::{LANES, Number, eval};

use super::{Host, racy};

/// The lanes that a step works on at once.
pub(in crate::exec) const WIDTH: usize = 8;
/// How many such chunks make a wave.
pub(in crate::exec) const CHUNKS: usize = LANES / WIDTH;

/// One word for each lane of a chunk.
pub(in crate::exec) type Words = [u32; WIDTH];

/// Proof that the host has an instruction set. The provided methods define the operations.
pub(in crate::exec) trait Isa: Copy {
    fn host(self) -> Host;

    /// [`CHUNKS`], hidden from the optimiser where unrolled loops are not worth their build time.
    #[inline(always)]
    fn chunks(self) -> usize {
        std::hint::black_box(CHUNKS)
    }

    #[inline]
    fn splat(self, word: u32) -> Words {
        [word; WIDTH]
    }

    #[inline]
    fn add(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].wrapping_add(b[i]))
    }

    #[inline]
    fn sub(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    #[inline]
    fn or(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i] | b[i])
    }

    #[inline]
    fn min(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].min(b[i]))
    }

    #[inline]
    fn max(self, a: Words, b: Words) -> Words {
        from_fn(|i| a[i].max(b[i]))
    }

    /// Each count is under 32.
    #[inline]
    fn shl(self, a: Words, counts: Words) -> Words {
        from_fn(|i| a[i] << counts[i])
    }

    /// Each count is under 32.
    #[inline]
    fn shr(self, a: Words, counts: Words) -> Words {
        from_fn(|i| a[i] >> counts[i])
    }

    /// `a * b + c` on `f32`s, rounded once.
    #[inline]
    fn fma(self, a: Words, b: Words, c: Words) -> Words {
        let real = f32::from_bits;
        from_fn(|i| real(a[i]).mul_add(real(b[i]), real(c[i])).to_bits())
    }

    /// The low and the high `f16` of each word, as `f32`s.
    #[inline(never)]
    fn widen_halves(self, pairs: Words) -> [Words; 2] {
        let widen = |half: u32| eval::convert(Number::F16, Number::F32, half.into()) as u32;
        [0, 16].map(|low| pairs.map(|pair| widen(pair >> low)))
    }

    /// The low `f16` of each word, as an `f32`.
    #[inline(never)]
    fn widen_half(self, halves: Words) -> Words {
        halves.map(|half| eval::convert(Number::F16, Number::F32, half.into()) as u32)
    }

    /// The `f16` nearest to each `f32`.
    #[inline(never)]
    fn narrow_half(self, floats: Words) -> Words {
        floats.map(|float| eval::convert(Number::F32, Number::F16, float.into()) as u32)
    }

    /// Whether no lane has a bit set in both.
    #[inline]
    fn disjoint(self, a: Words, b: Words) -> bool {
        (0..WIDTH).fold(0, |bits, i| bits | a[i] & b[i]) == 0
    }

    /// `a[lanes[i] % 8]` in lane `i`.
    #[inline(never)]
    fn permute(self, a: Words, lanes: Words) -> Words {
        from_fn(|i| a[lanes[i] as usize % WIDTH])
    }

    /// The top bit of each lane.
    #[inline]
    fn signs(self, a: Words) -> u32 {
        (0..WIDTH).fold(0, |bits, i| bits | a[i] >> 31 << i)
    }

    /// `a` where the top bit of `signs` is set, and `b` elsewhere.
    #[inline]
    fn blend(self, signs: Words, a: Words, b: Words) -> Words {
        from_fn(|i| if signs[i] >> 31 != 0 { a[i] } else { b[i] })
    }

    /// `a` in those lanes of this chunk of a wave that are in `mask`, and `b` in the others.
    #[inline(always)]
    fn select(self, mask: u32, chunk: usize, a: Words, b: Words) -> Words {
        let to_sign =
            self.sub([31, 30, 29, 28, 27, 26, 25, 24], self.splat((chunk * WIDTH) as u32));
        self.blend(self.shl(self.splat(mask), to_sign), a, b)
    }

    /// The words at the even and at the odd places of 16.
    #[inline(never)]
    fn unzip(self, words: [Words; 2]) -> [Words; 2] {
        [0, 1].map(|odd| from_fn(|i| words.as_flattened()[2 * i + odd]))
    }

    /// Undoes [`Self::unzip`].
    #[inline(never)]
    fn zip(self, words: [Words; 2]) -> [Words; 2] {
        [0, WIDTH / 2].map(|first| from_fn(|i| words[i % 2][first + i / 2]))
    }

    /// Reads a chunk of device memory, as [`racy::read`] does.
    ///
    /// # Safety
    /// `pointer` is valid for reading 32 bytes.
    #[inline(never)]
    unsafe fn read(self, pointer: *const u8) -> Words {
        // SAFETY: the caller's promise.
        let pairs = [0, 16].map(|at| unsafe { racy::read_quad(pointer.add(at)) });
        from_fn(|i| (pairs.as_flattened()[i / 2] >> (i % 2 * 32)) as u32)
    }

    /// Reads one word of device memory into every lane, as [`racy::read`] does.
    ///
    /// # Safety
    /// `pointer` is valid for reading 4 bytes.
    #[inline]
    unsafe fn broadcast(self, pointer: *const u8) -> Words {
        // SAFETY: the caller's promise.
        [unsafe { racy::read(pointer, 0, 4) } as u32; WIDTH]
    }

    /// Writes 16 bytes of device memory, as [`racy::write_quad`] does.
    ///
    /// # Safety
    /// `pointer` is valid for writing them.
    #[inline(always)]
    unsafe fn write_quad(self, pointer: *mut u8, words: [u32; 4]) {
        // SAFETY: the caller's promise.
        unsafe { racy::write_quad(pointer, words) }
    }

    /// Writes a chunk of device memory, as [`racy::write`] does.
    ///
    /// # Safety
    /// `pointer` is valid for writing 32 bytes.
    #[inline(never)]
    unsafe fn write(self, pointer: *mut u8, words: Words) {
        for (i, &quad) in words.as_chunks().0.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { racy::write_quad(pointer.add(16 * i), quad) };
        }
    }
}

/// What every x86-64 has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Portable;

impl Isa for Portable {
    #[inline(always)]
    fn host(self) -> Host {
        Host::PORTABLE
    }
}

/// AVX2, and the extensions that came with it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        use std::arch::is_x86_feature_detected as has;
        let vectors = has!("avx2") && has!("fma") && has!("f16c");
        let bits = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
        (vectors && bits).then_some(Self(()))
    }

    /// # Safety
    /// [`Self::detect`] has succeeded.
    pub(super) unsafe fn assume() -> Self {
        Self(())
    }
}

#[inline(always)]
fn vector(words: Words) -> __m256i {
    // SAFETY: both are 32 plain bytes.
    unsafe { transmute(words) }
}

#[inline(always)]
fn words(vector: __m256i) -> Words {
    // SAFETY: both are 32 plain bytes.
    unsafe { transmute(vector) }
}

macro_rules! by_intrinsic {
    ($($method:ident = $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, a: Words, b: Words) -> Words {
            // SAFETY: `self` proves AVX2.
            words(unsafe { $intrinsic(vector(a), vector(b)) })
        }
    )*};
}

impl Isa for Avx2 {
    by_intrinsic! {
        add = _mm256_add_epi32,
        sub = _mm256_sub_epi32,
        or = _mm256_or_si256,
        min = _mm256_min_epu32,
        max = _mm256_max_epu32,
        shl = _mm256_sllv_epi32,
        shr = _mm256_srlv_epi32,
        permute = _mm256_permutevar8x32_epi32,
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Words {
        // SAFETY: `self` proves AVX2.
        words(unsafe { _mm256_set1_epi32(word as i32) })
    }

    #[inline(always)]
    fn fma(self, a: Words, b: Words, c: Words) -> Words {
        // SAFETY: `self` proves AVX2 and FMA.
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(vector(a)), _mm256_castsi256_ps(vector(b)));
            words(_mm256_castps_si256(_mm256_fmadd_ps(a, b, _mm256_castsi256_ps(vector(c)))))
        }
    }

    #[inline(always)]
    fn widen_halves(self, pairs: Words) -> [Words; 2] {
        // SAFETY: `self` proves AVX2 and F16C.
        unsafe {
            let first = _mm256_cvtph_ps(_mm256_castsi256_si128(vector(pairs)));
            let second = _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(vector(pairs)));
            self.unzip([words(_mm256_castps_si256(first)), words(_mm256_castps_si256(second))])
        }
    }

    #[inline(always)]
    fn widen_half(self, halves: Words) -> Words {
        // SAFETY: `self` proves AVX2 and F16C.
        unsafe {
            let halves = _mm256_and_si256(vector(halves), _mm256_set1_epi32(0xffff));
            let upper = _mm256_extracti128_si256::<1>(halves);
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(halves), upper);
            words(_mm256_castps_si256(_mm256_cvtph_ps(packed)))
        }
    }

    #[inline(always)]
    fn narrow_half(self, floats: Words) -> Words {
        // SAFETY: `self` proves AVX2 and F16C.
        unsafe {
            let floats = _mm256_castsi256_ps(vector(floats));
            words(_mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats)))
        }
    }

    #[inline(always)]
    fn disjoint(self, a: Words, b: Words) -> bool {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_testz_si256(vector(a), vector(b)) != 0 }
    }

    #[inline(always)]
    fn signs(self, a: Words) -> u32 {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(vector(a))) as u32 }
    }

    #[inline(always)]
    fn blend(self, signs: Words, a: Words, b: Words) -> Words {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let signs = _mm256_castsi256_ps(vector(signs));
            let (a, b) = (_mm256_castsi256_ps(vector(a)), _mm256_castsi256_ps(vector(b)));
            words(_mm256_castps_si256(_mm256_blendv_ps(b, a, signs)))
        }
    }

    #[inline(always)]
    fn host(self) -> Host {
        Host(Some(self))
    }

    #[inline(always)]
    fn chunks(self) -> usize {
        CHUNKS
    }

    #[inline(always)]
    fn unzip(self, [a, b]: [Words; 2]) -> [Words; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(vector(a)), _mm256_castsi256_ps(vector(b)));
            let even = _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(a, b));
            let odd = _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(a, b));
            [
                words(_mm256_permute4x64_epi64::<0b11_01_10_00>(even)),
                words(_mm256_permute4x64_epi64::<0b11_01_10_00>(odd)),
            ]
        }
    }

    #[inline(always)]
    fn zip(self, [even, odd]: [Words; 2]) -> [Words; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let low = _mm256_unpacklo_epi32(vector(even), vector(odd));
            let high = _mm256_unpackhi_epi32(vector(even), vector(odd));
            [
                words(_mm256_permute2x128_si256::<0x20>(low, high)),
                words(_mm256_permute2x128_si256::<0x31>(low, high)),
            ]
        }
    }

    #[inline(always)]
    unsafe fn read(self, pointer: *const u8) -> Words {
        // SAFETY: `self` proves AVX2, and the caller the rest.
        words(unsafe { read_vector::<false>(pointer) })
    }

    #[inline(always)]
    unsafe fn broadcast(self, pointer: *const u8) -> Words {
        // SAFETY: `self` proves AVX2, and the caller the rest.
        words(unsafe { read_vector::<true>(pointer) })
    }

    #[inline(always)]
    unsafe fn write_quad(self, pointer: *mut u8, words: [u32; 4]) {
        // SAFETY: `self` proves AVX2, and the caller the rest.
        unsafe { write_half_vector(pointer, words) }
    }

    #[inline(always)]
    unsafe fn write(self, pointer: *mut u8, words: Words) {
        // SAFETY: `self` proves AVX2, and the caller the rest.
        unsafe { write_vector(pointer, vector(words)) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn read_vector<const BROADCAST: bool>(pointer: *const u8) -> __m256i {
    let result;
    // SAFETY: as for `Isa::read` and `Isa::broadcast`.
    unsafe {
        if BROADCAST {
            asm!("vpbroadcastd {}, dword ptr [{}]", out(ymm_reg) result, in(reg) pointer,
                options(nostack, preserves_flags, readonly));
        } else {
            asm!("vmovdqu {}, [{}]", out(ymm_reg) result, in(reg) pointer,
                options(nostack, preserves_flags, readonly));
        }
    }
    result
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn write_vector(pointer: *mut u8, vector: __m256i) {
    // SAFETY: as for `Isa::write`.
    unsafe {
        asm!("vmovdqu [{}], {}", in(reg) pointer, in(ymm_reg) vector,
            options(nostack, preserves_flags));
    }
}

/// Among AVX instructions, SSE's encoding of this one would stall some processors.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn write_half_vector(pointer: *mut u8, words: [u32; 4]) {
    // SAFETY: as for `Isa::write_quad`. Both types are 16 plain bytes.
    unsafe {
        let quad: __m128i = transmute(words);
        asm!("vmovdqu [{}], {}", in(reg) pointer, in(xmm_reg) quad,
            options(nostack, preserves_flags));
    }
}
