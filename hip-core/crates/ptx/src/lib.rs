//! Prints the IR as PTX.
