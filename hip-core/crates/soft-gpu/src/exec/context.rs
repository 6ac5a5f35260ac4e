//! What a running wave reaches beyond its frame: memory, and a way to stop.

use std::ptr;

use super::FaultKind;
use super::step::racy;
use crate::check::Monitor;
use crate::image::Unit;
use crate::memory::{Span, View};
use crate::strict::Tracker;

/// Why a wave stopped running.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    End,
    Barrier,
    Sleep,
    Interrupt(u32),
    Fault { kind: FaultKind, origin: u32, lane: u32 },
}

/// Which cached span an instruction expects its addresses to lie in.
///
/// Reads and writes have separate entries, so that a hit needs no check of permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Port(pub(super) u32);

impl Port {
    const COUNT: u32 = 64;
    const FIRST_WRITING: u32 = Self::COUNT / 2;
    /// Always holds the LDS, at address zero.
    pub(super) const LDS: Self = Self(0);
    /// Reads the kernel arguments.
    pub(super) const KERNARG: Self = Self(1);
    /// Belongs to the texture unit.
    const TEXELS: Self = Self(2);

    /// A port to global memory. Accesses to the same buffer do best with the same `number`.
    pub(super) fn global(number: u32, write: bool) -> Self {
        Self(3 + number % (Self::FIRST_WRITING - 3) + if write { Self::FIRST_WRITING } else { 0 })
    }

    /// The address `offset` bytes after `address`, wrapping as the port's memory does.
    pub(super) fn after(self, address: u64, offset: u32) -> u64 {
        let sum = address.wrapping_add(offset.into());
        if self == Self::LDS { (sum as u32).into() } else { sum }
    }

    fn writes(self) -> bool {
        self.0 >= Self::FIRST_WRITING
    }

    #[inline(always)]
    fn index(self) -> usize {
        (self.0 % Self::COUNT) as usize
    }
}

/// Steps get this only between [`Self::enter`] and the end of the view that it was given.
pub(super) struct Context {
    spans: [Span; Port::COUNT as usize],
    generation: u64,
    view: *const View<'static>,
    /// The running wave's scratch memory: each lane's first word, then each lane's second, ...
    pub(super) scratch: *mut [u32],
    pub(super) stop: Stop,
    /// The instruction after the one that stopped the wave.
    pub(super) resume: *const u32,
    /// Present if the program is checked.
    pub(super) monitor: Option<Box<Monitor>>,
    /// Present if the agent is strict.
    tracker: Option<Tracker>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            spans: [Span::EMPTY; _],
            generation: 0,
            view: ptr::null(),
            scratch: ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
            stop: Stop::End,
            resume: ptr::null(),
            monitor: None,
            tracker: None,
        }
    }
}

impl Context {
    /// Starts a time slice.
    ///
    /// # Safety
    /// `view` and `lds` outlast all use of this context up to the next call.
    pub(super) unsafe fn enter(&mut self, view: &View, lds: &mut [u8]) {
        if self.generation != view.generation() {
            self.generation = view.generation();
            self.spans.fill(Span::EMPTY);
        }
        self.view = ptr::from_ref(view).cast();
        self.spans[Port::LDS.index()] =
            Span { start: 0, len: lds.len() as u64, host: lds.as_mut_ptr(), writable: true };
    }

    /// Shows `tracker` the first access to each page from now on.
    pub(super) fn track(&mut self, tracker: Tracker) {
        self.tracker = Some(tracker);
        self.spans.fill(Span::EMPTY);
    }

    pub(super) fn view(&self) -> &View<'_> {
        // SAFETY: the caller of `enter` keeps the view alive.
        unsafe { &*self.view }
    }

    #[inline(always)]
    pub(super) fn texture_unit(&mut self) -> Unit<'_> {
        // SAFETY: the caller of `enter` keeps the view alive.
        Unit::new(unsafe { &*self.view }, &mut self.spans[Port::TEXELS.index()], self.tracker)
    }

    /// The span in `port`: memory that may be accessed as the port's kind allows.
    #[inline(always)]
    pub(super) fn span(&self, port: Port) -> &Span {
        &self.spans[port.index()]
    }

    /// Makes a global port hold the span around `address`, and says whether that changed it.
    pub(super) fn aim(&mut self, port: Port, address: u64) -> Result<bool, FaultKind> {
        if port == Port::LDS || self.span(port).pointer(address, 1).is_some() {
            return Ok(false);
        }
        let write = port.writes();
        let find = if write { View::span_to_write } else { View::span };
        let span = find(self.view(), address).ok_or(FaultKind::Unmapped { address, write })?;
        if write && !span.writable {
            return Err(FaultKind::ReadOnly { address });
        }
        // SAFETY: the view has just given this span for the address.
        let narrowed = self.tracker.map(|tracker| unsafe { tracker.touch(span, address, write) });
        self.spans[port.index()] = narrowed.unwrap_or(span);
        Ok(true)
    }

    /// Where the host finds `bytes` at `address`; `None` if they run over a span's end.
    #[inline]
    pub(super) fn locate(
        &mut self,
        port: Port,
        address: u64,
        bytes: u32,
    ) -> Result<Option<*mut u8>, FaultKind> {
        if let Some(pointer) = self.span(port).pointer(address, bytes.into()) {
            return Ok(Some(pointer));
        }
        self.aim(port, address)?;
        Ok(self.span(port).pointer(address, bytes.into()))
    }

    /// Reads 1, 2, 4 or 8 bytes, which may lie in two spans. Past the end of the LDS they are zero.
    pub(super) fn read(&mut self, port: Port, address: u64, bytes: u32) -> Result<u64, FaultKind> {
        match self.locate(port, address, bytes)? {
            // SAFETY: the bytes lie in a span.
            Some(pointer) => Ok(unsafe { racy::read(pointer, 0, bytes) }),
            None if bytes == 1 => Ok(0),
            None => (0..bytes).try_fold(0, |bits, byte| {
                Ok(bits | self.read(port, port.after(address, byte), 1)? << (8 * byte))
            }),
        }
    }

    /// Writes 1, 2, 4 or 8 bytes, which may lie in two spans. Past the end of the LDS they are
    /// lost.
    pub(super) fn write(
        &mut self,
        port: Port,
        address: u64,
        bytes: u32,
        bits: u64,
    ) -> Result<(), FaultKind> {
        debug_assert!(port == Port::LDS || port.writes());
        match self.locate(port, address, bytes)? {
            // SAFETY: the bytes lie in a span, and a port for writing holds only writable ones.
            Some(pointer) => unsafe { racy::write(pointer, 0, bytes, bits) },
            None if bytes == 1 => {}
            None => {
                for byte in 0..bytes {
                    self.write(port, port.after(address, byte), 1, bits >> (8 * byte))?;
                }
            }
        }
        Ok(())
    }
}
