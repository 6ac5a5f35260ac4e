//! Decodes RDNA3 machine code, lifts it to an IR, and analyses it.
