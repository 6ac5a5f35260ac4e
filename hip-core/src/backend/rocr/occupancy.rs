//! The register files of AMD's processors, which ROCr does not report, and what fits in them.

/// Vector registers in one SIMD for each lane, and how many are handed out at a time.
pub(super) fn register_file(processor: &str) -> (u32, u32) {
    match processor {
        "gfx90a" | "gfx942" | "gfx950" => (512, 8),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (1536, 24),
        _ if processor.starts_with("gfx101") => (1024, 8),
        _ if processor.starts_with("gfx1") => (1024, 16),
        _ => (256, 4),
    }
}

/// How many waves of `lanes` one SIMD holds, if each has `vector` and `scalar` registers.
pub(super) fn waves_per_simd(processor: &str, lanes: u32, vector: u32, scalar: u32) -> u32 {
    let (file, granule) = register_file(processor);
    let fit = |file: u32, used: u32, granule: u32| file / granule / used.max(1).div_ceil(granule);
    if processor.starts_with("gfx1") {
        // Each wave has scalar registers of its own, and one of 64 lanes takes two rows of the file.
        let rows = if lanes == 64 { 2 } else { 1 };
        fit(file / rows, vector, granule / rows).min(16)
    } else {
        fit(file, vector, granule).min(fit(800, scalar, 16)).min(8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are those of LLVM's `; Occupancy:` comments.
    #[test]
    fn registers_bound_the_waves_in_a_simd() {
        let gfx1100 = |vector| waves_per_simd("gfx1100", 32, vector, 106);
        assert_eq!([0, 96, 97, 120, 121, 256].map(gfx1100), [16, 16, 12, 12, 10, 5]);
        assert_eq!(waves_per_simd("gfx1100", 64, 256, 10), 2);
        let gfx942 = |vector| waves_per_simd("gfx942", 64, vector, 20);
        assert_eq!([64, 65, 128, 512].map(gfx942), [8, 7, 4, 1]);
        assert_eq!(waves_per_simd("gfx906", 64, 4, 102), 7);
    }
}
