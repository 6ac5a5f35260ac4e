//! Function tables that are loaded from a shared library at run time.

use std::ffi::OsStr;

/// Why a function table could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The dynamic linker could not open the library.
    #[error("cannot load {library}: {reason}")]
    Library {
        /// The name or path that was tried.
        library: String,
        /// The dynamic linker's message.
        reason: String,
    },
    /// The library lacks a function that the table requires.
    #[error("{library} has no function {symbol}")]
    Symbol {
        /// The name or path of the library.
        library: String,
        /// The missing function.
        symbol: &'static str,
    },
}

/// An open library. It is never closed, so the functions found in it stay valid.
pub(crate) struct Library {
    name: String,
    handle: std::mem::ManuallyDrop<libloading::Library>,
}

impl Library {
    /// # Safety
    /// Runs the library's initialisers.
    pub(crate) unsafe fn open(path: &OsStr) -> Result<Self, LoadError> {
        let name = path.to_string_lossy().into_owned();
        // SAFETY: the caller vouches for the initialisers, and the finalisers run only at exit.
        match unsafe { libloading::Library::new(path) } {
            Ok(handle) => Ok(Self { name, handle: std::mem::ManuallyDrop::new(handle) }),
            Err(error) => {
                let message = error.to_string();
                let reason = message.strip_prefix(&format!("{name}: ")).unwrap_or(&message).into();
                Err(LoadError::Library { library: name, reason })
            }
        }
    }

    /// # Safety
    /// `F` is the type of a pointer to the function `symbol`.
    pub(crate) unsafe fn function<F: Copy>(&self, symbol: &'static str) -> Result<F, LoadError> {
        // SAFETY: the caller vouches for the type, and the library is never closed.
        unsafe { self.handle.get::<F>(symbol.as_bytes()) }
            .map(|function| *function)
            .map_err(|_| LoadError::Symbol { library: self.name.clone(), symbol })
    }
}

/// Makes a struct of function pointers, and its loader, from one list of C signatures.
macro_rules! function_table {
    (
        $(#[$meta:meta])*
        $vis:vis struct $table:ident;
        required { $(fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)* }
        optional { $(fn $o_name:ident($($o_arg:ident: $o_type:ty),* $(,)?) $(-> $o_result:ty)?;)* }
    ) => {
        $(#[$meta])*
        ///
        /// Later releases add functions, so make one only with `load`.
        #[derive(Clone, Copy, Debug)]
        #[allow(clippy::manual_non_exhaustive, reason = "the software GPU makes one too")]
        $vis struct $table {
            $(
                #[doc = concat!("The C function `", stringify!($name), "`.")]
                pub $name: unsafe extern "C" fn($($arg: $type),*) $(-> $result)?,
            )*
            $(
                #[doc = concat!("The C function `", stringify!($o_name), "`, if there is one.")]
                pub $o_name: Option<unsafe extern "C" fn($($o_arg: $o_type),*) $(-> $o_result)?>,
            )*
            #[doc(hidden)]
            pub __grows: (),
        }

        impl $table {
            /// Opens `library`, a file name or a path, and finds every function in it.
            /// The library stays loaded until the process ends.
            ///
            /// # Safety
            /// Its initialisers must be sound to run, and its functions of these names must have
            /// these signatures.
            $vis unsafe fn load(
                library: impl AsRef<std::ffi::OsStr>,
            ) -> Result<Self, $crate::LoadError> {
                // SAFETY: the caller vouches for the initialisers and for each signature.
                unsafe {
                    let library = $crate::table::Library::open(library.as_ref())?;
                    Ok(Self {
                        $($name: library.function(stringify!($name))?,)*
                        $($o_name: library.function(stringify!($o_name)).ok(),)*
                        __grows: (),
                    })
                }
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use core::ffi::c_char;

    function_table! {
        struct Libc;
        required { fn strlen(text: *const c_char) -> usize; }
        optional { fn abs(value: i32) -> i32; fn absent_from_libc(); }
    }

    #[test]
    fn optional_functions_may_be_missing() {
        // SAFETY: the signatures are the C standard's, and the string ends in a NUL.
        unsafe {
            let libc = Libc::load("libc.so.6").unwrap();
            assert_eq!((libc.strlen)(c"four".as_ptr()), 4);
            assert_eq!(libc.abs.unwrap()(-3), 3);
            assert!(libc.absent_from_libc.is_none());
        }
    }

    #[test]
    fn errors_name_the_library_and_the_function() {
        // SAFETY: libc is loaded already, and has none of these functions.
        let load = |name| unsafe { crate::hsa::Api::load(name) }.unwrap_err().to_string();
        assert_eq!(load("libc.so.6"), "libc.so.6 has no function hsa_init");
        assert!(load("libabsent.so").starts_with("cannot load libabsent.so: cannot open"));
    }
}
